"""Run methods over a benchmark's pairs: find them, share them among processes, and keep each result."""
