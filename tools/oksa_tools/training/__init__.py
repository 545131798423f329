"""From a data set to a recipe."""
