"""Scores of predictions against the truth, the evaluator, and the challenge's submission."""
