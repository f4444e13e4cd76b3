"""Which region of an image is which plant or plot."""
