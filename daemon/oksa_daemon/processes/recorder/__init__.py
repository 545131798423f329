"""The process that writes records and images, raises alarms and serves metrics."""
