"""Clips: what is refreshed when, and tracking."""
