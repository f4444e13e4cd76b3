"""Argument parsing and messages. Heavy imports wait until the arguments are accepted."""
