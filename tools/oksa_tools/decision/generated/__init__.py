"""Generated contrast images of machined parts, on which the learners are compared."""
