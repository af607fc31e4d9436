"""glTF 2.0: scenes read as one shape, and shapes or animations written as GLB."""
