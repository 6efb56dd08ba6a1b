"""What the page and its API share: files, models, workers and remembered results."""
