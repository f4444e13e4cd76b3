"""Georeferenced files. All but `ground` need the geo extra."""
