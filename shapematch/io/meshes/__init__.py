"""A module for each format: `read(path) -> Shape`, and for some `write(shape, stream, sidecars)`."""
