"""Measurements of a whole running station: speed, endurance and faults."""
