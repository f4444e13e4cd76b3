"""Scores of predictions against the truth, and the challenge's submission."""
