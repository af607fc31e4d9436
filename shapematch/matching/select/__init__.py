"""Stage 4: one scorer, on features that every candidate has, chooses among them and says how reliable its choice is."""
