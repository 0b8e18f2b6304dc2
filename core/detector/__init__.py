"""Frames in, gesture events out. Nothing here does I/O."""
