"""Which group each specimen is in."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from shapematch.arguments import as_path, require_instance
from shapematch.errors import InputError
from shapematch.io import READ_SUFFIXES
from shapematch.io.landmarks.cells import from_text
from shapematch.io.lists import read_name_rows

_NO_GROUP = {"", "na", "n/a", "nan"}


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", from_text(name)).strip().casefold()


def _spellings(name: str) -> list[str]:
    """As given, and as the stem of a mesh's path."""
    path = PureWindowsPath(name)
    return [_plain(name), *[_plain(path.stem)] * (path.suffix.lower() in READ_SUFFIXES)]


def read_groups(given: Any, names: Sequence[str]) -> dict[str, str]:
    """The group of each specimen that has one, from a mapping or from a table.

    In a table, the group is in the column titled "group", or else in the one after the specimens' names.
    """
    require_instance(str | os.PathLike | Mapping, "a table's file, or groups by specimen", groups=given)
    if isinstance(given, Mapping):
        blame, rows = "groups", [[str(name), str(group)] for name, group in given.items()]
    else:
        blame = str(path := as_path(given, "groups"))
        rows = [cells for _, cells in read_name_rows(path, keep_empty=True)]
    known = {_plain(name): name for name in names}
    # A spreadsheet turns 007 into 7.
    known = {key.lstrip("0") or "0": name for key, name in known.items() if key.isdecimal()} | known

    def specimen_in(cells: list[str], column: int) -> str | None:
        spellings = _spellings(cells[column]) if column < len(cells) else []
        return next((known[spelling] for spelling in spellings if spelling in known), None)

    # R and pandas put row numbers first, which may look like numbered specimens: of equal columns, take the later.
    columns = range(min(max(map(len, rows), default=0) - 1, 20))
    counts = [len({specimen_in(cells, column) for cells in rows} - {None}) for column in columns]
    if not any(counts):
        raise InputError(
            f"{blame}: gives no specimen's group; write a name and a group on each line, as in {names[0]},male"
        )
    column = max(columns, key=lambda each: (counts[each], each))
    titles = next((list(map(_plain, cells)) for cells in rows if "group" in map(_plain, cells)), [])
    place = titles.index("group") if titles else column + 1
    groups: dict[str, str] = {}
    spelled: dict[str, str] = {}
    for cells in rows:
        if (name := specimen_in(cells, column)) and place < len(cells) and _plain(cells[place]) not in _NO_GROUP:
            group = spelled.setdefault(_plain(cells[place]), from_text(cells[place]))
            if groups.setdefault(name, group) != group:
                raise InputError(f"{blame}: puts {name} in both {groups[name]} and {group}; give it one group")
    return groups
