"""The third stage: a model turns each piece into ids."""
