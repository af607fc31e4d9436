"""What the commands that work on many specimens share: geometric morphometrics, review, tables and pictures."""
