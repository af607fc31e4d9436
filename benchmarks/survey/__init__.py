"""What everything.py times (rows), on what (inputs), beside what (peers), and how (measuring)."""
