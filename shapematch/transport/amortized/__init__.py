"""Amortized min-GSGW (Shahbazi, Liu, He, Kolouri 2026): one forward pass lifts both spaces, and a sort couples them."""
