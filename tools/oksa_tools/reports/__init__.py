"""What is made of the records: reports, replays and backups."""
