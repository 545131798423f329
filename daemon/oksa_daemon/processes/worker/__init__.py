"""The processes that inspect."""
