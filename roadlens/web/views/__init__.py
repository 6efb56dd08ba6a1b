"""The visitor's state, what a view of it is, and the HTML that views are made of."""
