"""The layouts of labelled folders, each read into samples."""
