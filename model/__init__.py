"""Networks, data sets, training and scoring. Needs the `train` extra."""
