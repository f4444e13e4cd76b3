"""Whole jobs for someone with photos, from files in to files out."""
