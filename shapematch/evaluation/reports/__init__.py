"""A run's results as tables, curves and a page."""
