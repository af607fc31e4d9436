"""What became of a batch of specimens: its tables and its summary."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

import numpy as np

from shapematch.tools.study.review import count_statuses, format_review, summarise_review
from shapematch.tools.study.specimen import Specimen
from shapematch.tools.study.tables import coordinate_titles, distinct_titles, finite_mean, format_matrix, format_table


@dataclass(frozen=True, eq=False)
class Batch:
    specimens: tuple[Specimen, ...]  # those most in need of a look first
    titles: tuple[str, ...]  # of the k landmarks
    template_names: tuple[str, ...]
    left_out_errors: np.ndarray | None  # (templates, k) in each template's units; None with one template
    tables: tuple[Path, ...] = ()
    _: KW_ONLY
    manual_errors: Mapping[str, np.ndarray] = field(default_factory=dict)  # (k,) by specimen, in its units
    notes: tuple[str, ...] = ()  # about the run as a whole: skipped files, swapped landmarks, renamed specimens

    @property
    def failed(self) -> list[Specimen]:
        return [specimen for specimen in self.specimens if specimen.status == "failed"]

    def summary(self) -> str:
        lines = [f"{len(self.titles)} landmarks on {count_statuses(self.specimens)}", *self.notes]
        if self.left_out_errors is not None:
            lines.append("Each template from the others (mean error, in its file's units):")
            pairs = zip(self.template_names, self.left_out_errors, strict=True)
            lines += [f"  {name}: {finite_mean(errors):.3g}" for name, errors in pairs]
        if self.manual_errors:
            errors = np.array(list(self.manual_errors.values()))
            worst = int(np.argmax(np.nan_to_num([finite_mean(column) for column in errors.T])))
            lines.append(
                f"Against the manual landmarks of {len(errors)}: mean error {finite_mean(errors):.3g}, "
                f"most at {self.titles[worst]} ({finite_mean(errors[:, worst]):.3g})"
            )
        lines += summarise_review(self.specimens, name_landmarks=True)
        return "\n".join([*lines, "Tables: " + ", ".join(map(str, self.tables))])

    def table_texts(self) -> dict[str, str]:
        """CSV text by table name."""
        by_name = sorted(self.specimens, key=lambda specimen: specimen.name)
        placed, titles = {each.name: each.landmarks for each in by_name if each.landmarks}, distinct_titles(self.titles)

        def by_specimen(values: Mapping[str, np.ndarray], titles: list[str] | tuple[str, ...] = titles) -> str:
            return format_matrix("specimen", list(values), titles, values.values())

        tables = {
            "landmarks": by_specimen({name: each.points for name, each in placed.items()}, coordinate_titles(titles)),
            "review": format_review(self.specimens),
            "doubt": by_specimen({each.name: each.doubt for each in by_name if each.doubt is not None}),
        }
        if any(each.estimated.any() for each in placed.values()):
            tables["estimated"] = by_specimen({name: each.estimated.astype(int) for name, each in placed.items()})
        if self.left_out_errors is not None:
            tables["uncertainty"] = by_specimen({s.name: s.uncertainty for s in by_name if s.uncertainty is not None})
            rows = map(_after_mean, self.left_out_errors)
            tables["leave_one_out"] = format_matrix("template", self.template_names, ["mean", *titles], rows)
        if errors := self.manual_errors:
            tables["errors"] = by_specimen({name: _after_mean(row) for name, row in errors.items()}, ["mean", *titles])
            columns = (column[np.isfinite(column)] for column in np.array(list(errors.values())).T)
            tables["errors_by_landmark"] = format_table(
                ["landmark", "specimens", "mean", "largest"],
                (
                    [title, len(column), finite_mean(column), max(column.tolist(), default=np.nan)]
                    for title, column in zip(titles, columns, strict=True)
                ),
            )
        return tables


def _after_mean(values: np.ndarray) -> np.ndarray:
    return np.append(finite_mean(values), values)
