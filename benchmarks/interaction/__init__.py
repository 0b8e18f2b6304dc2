"""Holding, pinching, pointing and waking, on real hands."""
