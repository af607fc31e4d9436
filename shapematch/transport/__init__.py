"""Couplings of two weighted metric spaces. Knows no meshes; the solvers are listed in methods.py."""

from .coupling import Coupling
from .space import Space

__all__ = ["Coupling", "Space"]
