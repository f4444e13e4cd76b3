"""Generated plants with exact labels: their growth, look, surroundings and photo."""
