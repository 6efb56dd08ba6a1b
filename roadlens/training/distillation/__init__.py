"""What large pretrained teachers give the small models."""
