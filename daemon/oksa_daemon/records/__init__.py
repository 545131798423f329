"""The database of sorted pieces and their images, and the types that describe it. The recorder process writes it."""
