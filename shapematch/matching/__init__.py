"""Two shapes in, a dense map out. Names load on first use: reading a saved match needs no torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
