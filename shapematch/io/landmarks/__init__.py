"""Landmark files. Each format's module has `parse(text) -> Landmarks` and `compose(landmarks) -> text`."""
