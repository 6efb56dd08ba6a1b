"""The parts of the training loop that know nothing of any task."""
