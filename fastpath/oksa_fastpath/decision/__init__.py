"""The learned accept/reject decision, as it runs on the line: plain arrays and NumPy."""
