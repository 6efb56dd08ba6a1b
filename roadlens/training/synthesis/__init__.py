"""Making training pictures: augmentation, drawn signs and drawn scenes."""
