"""Classifiers trained in batch, as plain arrays. scikit-learn makes them; the line does not need it."""
