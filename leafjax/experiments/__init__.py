"""Whole research jobs: a config, its data, and the workdir that holds its runs."""
