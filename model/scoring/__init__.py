"""Scoring events against annotations."""
