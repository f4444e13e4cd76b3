"""The field counter, for dense scenes. It looks only around each object, so it can be tiled."""
