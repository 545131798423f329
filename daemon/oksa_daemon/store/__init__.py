"""What the station keeps besides its records: revisions, their history, keys, feedback and the boot count."""
