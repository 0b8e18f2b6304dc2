"""Loaders for the public data sets."""
