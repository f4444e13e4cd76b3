"""A tray's grid of pots, and the plant in each."""
