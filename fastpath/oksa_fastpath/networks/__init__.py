"""The runtime for the small neural networks of a recipe. Its results do not depend on the batch or the processor."""
