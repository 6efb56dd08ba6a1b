"""Training: recipes, one loop, and a task for each kind of model. Needs the `training` extra."""
