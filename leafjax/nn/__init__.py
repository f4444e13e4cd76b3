"""Flax building blocks that counters share."""
