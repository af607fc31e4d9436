"""Stage 1, for one shape: its clean surface, samples, geodesics, deformation graphs and canonical embedding."""
