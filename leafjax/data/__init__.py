"""Samples and datasets, their splits, and the way from them to batches."""
