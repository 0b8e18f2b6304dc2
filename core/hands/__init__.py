"""Hands as data: layouts, frames, recordings, tracking and resampling."""
