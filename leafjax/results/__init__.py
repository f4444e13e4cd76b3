"""The results folder: its rows, its journal, and what may be replaced in it."""
