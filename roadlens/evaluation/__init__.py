"""Measuring models through the path that users run."""
