"""Carry landmarks from templates to other specimens."""

import lazy_loader

# Lazy, so that reading pins does not import the worker pool and the renderer.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
