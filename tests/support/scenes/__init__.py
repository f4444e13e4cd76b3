"""Generated fields, trays and growth series for the tests and benchmarks."""
