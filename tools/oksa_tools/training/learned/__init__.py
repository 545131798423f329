"""Training the networks of learned features. This is the only part of Oksa that needs PyTorch."""
