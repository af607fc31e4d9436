"""CSV tables that pandas and R read, and in which a spreadsheet runs nothing."""

from collections.abc import Iterable, Sequence

import numpy as np

from shapematch.io.landmarks.cells import as_text, write_rows


def format_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return write_rows(list(map(_cell, row)) for part in ([titles], rows) for row in part)


def format_matrix(corner: str, names: Sequence[str], titles: Sequence[str], values: Iterable[np.ndarray]) -> str:
    """A named row for each array of values."""
    return format_table(
        [corner, *titles], ([name, *row.ravel().tolist()] for name, row in zip(names, values, strict=True))
    )


def distinct_titles(titles: Sequence[str]) -> tuple[str, ...]:
    is_distinct = len(set(titles)) == len(titles)
    return tuple(title if is_distinct else f"{title}_{number}" for number, title in enumerate(titles, 1))


def coordinate_titles(titles: Sequence[str]) -> list[str]:
    return [f"{title}_{axis}" for title in distinct_titles(titles) for axis in "xyz"]


def finite_mean(values: np.ndarray | None) -> float:
    """NaN where there is nothing to average."""
    return float(np.nanmean(values)) if values is not None and np.isfinite(values).any() else np.nan


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return "NA" if isinstance(value, float) and np.isnan(value) else value
