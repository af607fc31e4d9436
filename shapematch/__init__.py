"""Dense correspondence between two 3D shapes. The public names are listed in __init__.pyi."""

import lazy_loader

# Lazy, so that a program pays only for the libraries that it uses.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
