"""One module a tab: its controls, and its views of the visitor's state."""
