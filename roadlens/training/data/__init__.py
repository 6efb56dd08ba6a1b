"""Readers of data sets, and the synthesis of training pictures."""
