"""Gestures taught from a few examples: from recordings to a fitted head and its report."""
