"""The lines of text around the stage."""

import numpy as np

from shapematch.shape import Shape
from shapematch.viewer.scene import Pick
from shapematch.viewer.session import Session
from shapematch.viewer.work import SOURCE, Work

_SIDES = "source", "target"


def caption(shape: Shape) -> str:
    return f"{shape.name}   {len(shape.vertices):,} {'vertices' if len(shape.faces) else 'points'}"


def summary(session: Session) -> str:
    """What is going on, or else how the match stands."""
    work = session.work
    if session.busy:
        return f"{session.status}...   Esc stops"
    if work.outcome is None:
        return f"{session.status or 'Not matched yet'}. Press Match."
    result = work.outcome.result
    advice = ", which is poor: check it, or add pins" if result.poor else ""
    parts = [session.status, f"Confidence {np.median(result.confidence):.2f}{advice}"]
    if not result.matched.all():
        parts.append(f"{result.matched.mean():.0%} of the source is matched")
    if result.mirrored:
        parts.append("Mirrored")
    if work.found and work.choice:
        parts.append(f"Alternative {work.choice} of {len(work.found.alternatives)}")
    if session.unsaved:
        parts.append(f"Unsaved {session.unsaved}")
    return "   ·   ".join(filter(None, parts))


def hint(session: Session) -> str:
    """What a click does next, or what the last one found."""
    look, scene = session.look, session.scene
    if look.tool == "Landmark":
        marks = session.work.landmarks
        missing = marks.titles[marks.present.argmin()] if marks and not marks.present.all() else None
        return f"Click the source to place landmark {missing or len(marks or ()) + 1}; the match carries it over."
    if look.tool == "Pin":
        if look.pick:
            return f"Now click where that point belongs on the {_SIDES[1 - look.pick.side]}. Esc cancels."
        return "Click a point on one shape, then the same point on the other."
    if scene and scene.work.outcome and (pick := scene.look.pick):
        models, vertex = scene.work.models, pick.vertex
        clicked = f"{_SIDES[pick.side].title()} vertex {vertex}{_landmark_near(scene.work, pick)}"
        if scene.partner is None:
            return f"{clicked} has no counterpart."
        partner = models[1 - pick.side].nearest_vertex(scene.partner)
        confidence = scene.work.outcome.result.confidence[vertex if pick.side == SOURCE else partner]
        return f"{clicked} is {_SIDES[1 - pick.side]} vertex {partner}, with confidence {confidence:.2f}."
    return "Click a point to see its partner. Drag to turn, right-drag to move, scroll to zoom."


def _landmark_near(work: Work, pick: Pick) -> str:
    marks, placement = (work.landmarks, work.transferred)[pick.side], work.models[pick.side].placement
    gaps = np.linalg.norm((marks.points - pick.point) @ placement[:3, :3].T, axis=1) if marks else np.empty(0)
    return f" (at {marks.titles[np.nanargmin(gaps)]})" if marks and (gaps < 0.06).any() else ""
