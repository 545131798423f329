"""Training the learned accept/reject decision in batch."""
