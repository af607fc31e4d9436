"""The lines of text around the viewports."""

from typing import TYPE_CHECKING

import numpy as np

from shapematch.viewer.model import SIDES, SOURCE, TARGET
from shapematch.viewer.overlays import Trace
from shapematch.viewer.workspace import Workspace

if TYPE_CHECKING:
    from shapematch.viewer.session import Session

_AT_LANDMARK = 0.06  # staged units
_HINTS = {
    "Inspect": "Point for the partner. Drag turns, right-drag moves, wheel zooms, double-click centres.",
    "Pin": "Click a point on one shape, then the same point on the other. Drag a pin to adjust it.",
    "Curve": "Draw a curve on one shape, then the same curve, the same way round, on the other.",
    "Mask": "Paint what the match should leave out. Drag beside the shape to turn it.",
}


def describe_shape(work: Workspace, side: int) -> str:
    shape = work.shapes[side]
    if work.review:
        return work.review.specimen.name if side == TARGET else f"{shape.name} (template)"
    return f"{shape.name}   {len(shape.vertices):,} {'vertices' if len(shape.faces) else 'points'}"


def describe_cautions(work: Workspace) -> list[str]:
    if work.review:
        return list(work.review.notes)
    return work.shown.result.cautions() if work.shown else []


def in_window_terms(caution: str) -> str:
    """A caution names the command's flags; the window has controls for them."""
    return caution.replace("--alternative 1", "the Alternatives").replace("--whole", '"Both whole"')


def describe_state(session: "Session") -> str:
    """What is going on, or else how the match stands."""
    work = session.work
    if session.busy:
        return f"{session.status}...   Esc stops"
    if session.scene and session.scene.look.coloring != session.look.coloring:
        return f"Drawing {session.look.coloring}..."
    if work.review:
        parts = [f"Specimen {work.review.index + 1} of {len(work.review.specimens)}"]
    elif work.shown is None:
        parts = ["Not matched yet: press Match"]
    elif work.stale:
        parts = ["The match does not have your last change: press Match"]
    else:
        result = work.shown.result
        choice = work.choices.index(result) if work.choices else 0
        parts = [f"Alternative {choice} of {len(work.choices) - 1}"] if choice else []
        if result.matched.any() and result.method != "given":  # a given map is taken on trust
            confidence = np.median(result.confidence[result.matched])
            parts += [f"Reliability {result.reliability:.2f}", f"Confidence {confidence:.2f}"]
        if result.matched.mean() < 0.995:
            parts.append(f"{1 - result.matched.mean():.0%} unmatched")
    parts += [session.unsaved and f"Unsaved {session.unsaved}", session.status]
    return "  ·  ".join(filter(None, parts))


def describe_cursor(session: "Session") -> str:
    """What is under the mouse, or what a click does next."""
    work, cursor, tool = session.work, session.cursor, session.tool
    if work.review and work.target_landmarks is not None and cursor.selected:
        title = _landmark_title(work, cursor.selected.row)
        is_missing = not work.target_landmarks.present[cursor.selected.row]
        return f"Landmark {title} is missing: click the specimen to place it." if is_missing else f"Landmark {title}."
    if work.review:
        return "Drag a landmark on the specimen to correct it; it is saved at once. N shows the next one."
    if tool == "Landmark":
        number = int(np.argmin([*work.landmarks.present, False])) if work.landmarks else 0
        return (
            f"Click the source to place landmark {_landmark_title(work, number)}. Dragging one on the target pins it."
        )
    if tool in ("Pin", "Curve") and cursor.pick:
        action = "draw that curve" if tool == "Curve" else "click where that point belongs"
        return f"Now {action} on the {SIDES[1 - cursor.pick.side]}. Esc cancels."
    if tool == "Inspect" and work.shown and (trace := cursor.hover or cursor.pick):
        return _describe_partner(work, trace)
    return _HINTS[tool]


def _landmark_title(work: Workspace, number: int) -> str:
    label = work.landmarks.labels[number] if work.landmarks and number < len(work.landmarks) else ""
    return f"{number + 1} ({label})" if label else str(number + 1)


def _describe_partner(work: Workspace, trace: Trace) -> str:
    assert work.shown
    side, point = trace.side, trace.points[0]
    vertex, landmarks = work.models[side].nearest_vertex(point), (work.landmarks, work.target_landmarks)[side]
    here = f"{SIDES[side].title()} vertex {vertex}"
    if (
        landmarks
        and ((gaps := np.linalg.norm(landmarks.points - point, axis=1)) < _AT_LANDMARK * work.models[side].radius).any()
    ):
        here += f" (at {landmarks.titles[np.nanargmin(gaps)]})"
    if (partner := work.find_partner(side, point)) is None:
        return f"{here} has no counterpart."
    other = work.models[1 - side].nearest_vertex(partner)
    confidence = work.shown.result.confidence[vertex if side == SOURCE else other]
    return f"{here} is {SIDES[1 - side]} vertex {other}, with confidence {confidence:.2f}."
