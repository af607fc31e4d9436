"""glTF 2.0: scenes read as one shape, and written as GLB by editing only what has changed."""
