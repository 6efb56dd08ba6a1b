"""The model folder: its config, weights and card, on disk and on the Hub."""
