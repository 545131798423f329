"""From suspect blocks to outlined, described regions."""
