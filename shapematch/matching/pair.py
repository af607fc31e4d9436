"""Two prepared shapes, and all that is known of them before any search."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from shapematch.matching.hints import Hints
from shapematch.matching.prepare.levels import Level, node_counts
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.same_mesh import shares_vertex_order
from shapematch.matching.settings import MatchSettings
from shapematch.transport import Coupling


@dataclass(frozen=True, eq=False)
class Pair:
    source: Prepared
    target: Prepared
    hints: Hints = field(default_factory=Hints)
    settings: MatchSettings = field(default_factory=MatchSettings)

    def swapped(self) -> "Pair":
        return replace(self, source=self.target, target=self.source, hints=self.hints.swapped())

    def levels(self, nodes: int, scale: float = 1.0) -> tuple[Level, Level]:
        """A deformation graph on each, about equally fine once the source is enlarged by `scale`."""
        sizes = min(scale, 1), min(1 / scale, 1)
        ours, theirs = node_counts(nodes, sizes)
        return self.source.level(ours, sizes[0]), self.target.level(theirs, sizes[1])

    @cached_property
    def flat(self) -> bool:
        """Whether one lies in a plane. Its mirror image is then only itself turned over."""
        return self.source.flat or self.target.flat

    @cached_property
    def bilateral(self) -> bool:
        return self.source.bilateral or self.target.bilateral

    @cached_property
    def hands(self) -> tuple[bool, ...]:
        """Whether to look for the target as it is (False), and as a mirror image (True)."""
        mirror = self.settings.mirror
        return (False, True) if self.flat or (not self.bilateral if mirror == "auto" else mirror) else (False,)

    @cached_property
    def unguided(self) -> bool:
        """Whether the caller has left the map to us, so that what the files say of it may count."""
        hints, masks = self.hints, (self.source.mask, self.target.mask)
        given = hints.pins or hints.features or hints.first_map or hints.aligned or self.settings.method != "auto"
        return not given and (masks[0] is masks[1] is None or np.array_equal(*masks))  # type: ignore[arg-type]

    @cached_property
    def shares_order(self) -> bool:
        """Whether the files are one mesh in two states, so that equal vertex numbers probably correspond."""
        return self.unguided and shares_vertex_order(self.source, self.target)

    def coupling(self, plan: np.ndarray | sparse.sparray) -> Coupling:
        """Of a plan between the shapes' samples."""
        ours, theirs = self.source.sampling, self.target.sampling
        return Coupling(plan, ours.space(), theirs.space(), ours.vertex_of_sample, theirs.vertex_of_sample)
