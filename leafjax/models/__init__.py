"""The `Counter` interface, the model folder, and a file or folder for each counter."""
