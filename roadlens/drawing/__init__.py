"""Results as pictures. Nothing here runs a model."""
