"""Growth: who was photographed when, and the curve through each plant's counts."""
