"""Generated contrast images of machined workpieces, on which the classifiers are compared as in the paper (6)."""
