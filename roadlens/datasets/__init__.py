"""Reading labels, for evaluation and training alike."""
