"""What a match is for: landmark transfer, attribute transfer and interpolation."""
