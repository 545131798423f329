"""The inspector, and one module for each of its stages. Start reading at `scan.py`."""
