"""From the defects of a piece, however many, to one feature vector."""
