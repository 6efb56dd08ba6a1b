"""Looking inside the models, always on their eager copies."""
