"""Long jobs that join models, results folders and reports, for the public functions to call."""
