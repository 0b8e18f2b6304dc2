"""Bundles, and the machinery that runs their ONNX graphs."""
