"""Fit the matcher's scorer: `python -m shapematch.training.scorer [FOLDER...]` rewrites its weights."""
