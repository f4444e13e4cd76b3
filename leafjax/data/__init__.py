"""Samples: reading, generating, splitting and preparing them."""
