"""What a run was made from, and whether a stored run is the one that is asked for."""
