"""What the station remembers of each piece, and what it concludes: records, images, metrics and alarms."""
