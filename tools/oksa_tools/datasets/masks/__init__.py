"""Masks: images that show where another image's defects are. They are labels, and never pieces."""
