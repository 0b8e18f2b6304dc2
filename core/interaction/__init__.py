"""What comes after the detector: waking, holding, pairs of hands, and each hand's readings."""
