"""The anatomy of each kind of figure: data only."""
