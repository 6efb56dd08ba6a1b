"""One module per tab, each with a `build(page, tab)`."""
