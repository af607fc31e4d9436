"""Stage 5: from a registration of a few thousand nodes to a map at the files' own vertices."""
