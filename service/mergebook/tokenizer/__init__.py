"""A stored table, and how text passes through it. Knows neither HTTP nor SQL."""
