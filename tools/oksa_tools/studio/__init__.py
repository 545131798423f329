"""The studio: a page for painting a recipe's maps, served to a browser on the engineer's machine."""
