"""Stepping through the output of `landmarks`, worst specimen first, and saving corrections into it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from shapematch.errors import InputError
from shapematch.io import load
from shapematch.tools.landmarks import LandmarkFolder
from shapematch.tools.landmarks.placement import on_surface
from shapematch.viewer.model import SOURCE, TARGET, Model
from shapematch.viewer.workspace import FolderReview, Workspace


def open_folder(path: Path) -> Workspace:
    folder = LandmarkFolder(path)
    if not folder.exists() or not (specimens := tuple(folder.review().specimens)):
        raise InputError(f"{path}: holds no landmarked specimens; give the output folder of `shapematch landmarks`")
    shape, landmarks = folder.template()
    template = Model.of(shape)
    review = FolderReview(folder, specimens, 0, None)
    return open_specimen(Workspace((template, template), landmarks=landmarks, review=review), 0)


def open_specimen(work: Workspace, index: int) -> Workspace:
    """One that cannot be read is shown with the reason, so that it does not bar the way to the next."""
    assert work.review and work.landmarks is not None
    if not 0 <= index < len(work.review.specimens):
        return work
    specimen, template = work.review.specimens[index], work.models[SOURCE]
    try:
        if specimen.mesh is None:
            raise InputError(specimen.problem)
        model, notes = Model.of(load(specimen.mesh)), tuple(specimen.notes)
        points = np.full((len(work.landmarks), 3), np.nan) if specimen.landmarks is None else specimen.landmarks.points
    except InputError as error:
        model, notes, points = template, (str(error),), None
    return replace(work, models=(template, model), review=replace(work.review, index=index, points=points, notes=notes))


def correct_landmark(work: Workspace, number: int, point: np.ndarray | None) -> Workspace:
    """Move one of the specimen's landmarks, or with None mark it as missing, and save the specimen."""
    if work.review is None or work.review.points is None:
        return work
    points = work.review.points.copy()
    points[number] = np.nan if point is None else on_surface(work.shapes[TARGET], point[None])[0]
    return save_specimen(replace(work, review=replace(work.review, points=points)))


def save_specimen(work: Workspace) -> Workspace:
    """Its landmarks become the user's own, which no later run replaces."""
    if (review := work.review) is None or review.points is None:
        return work
    review.folder.save_correction(review.specimen.name, review.points)
    specimens = list(review.specimens)
    specimens[review.index] = replace(review.specimen, status="corrected", landmarks=work.target_landmarks, notes=())
    saved = replace(review, specimens=tuple(specimens), notes=())
    return replace(work, review=saved)
