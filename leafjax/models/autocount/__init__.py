"""AutoCount: field organs with no labels. Equation numbers are those of Ubbens et al. 2020."""
