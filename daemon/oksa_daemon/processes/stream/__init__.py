"""Serves the results to subscribers, from the records."""
