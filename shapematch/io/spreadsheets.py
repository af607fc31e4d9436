"""What spreadsheets, pandas and C programs leave in a table of numbers."""

import re
from collections.abc import Sequence

from shapematch.io.checks import Unusable

# Errors such as #REF! and #DIV/0!, in any language, start like comments.
_ERROR = r"#[¡¿]?[A-ZÄ-Ü/0]{3,12}[!?](?![^\s,;|\"])"
_NO_VALUE = r"#N/?[ADV]\b|-?1\.#(?:QNAN|IND|INF)\d*"  # the second is how older Windows programs print NaN
_AFTER_HASH = re.compile(rf"(?P<error>{_ERROR})|(?P<no_value>{_NO_VALUE})|#[^\n]*")


def is_comment(cell: str) -> bool:
    return bool((found := _AFTER_HASH.match(cell)) and not found.lastgroup)


def refuse_errors(text: str) -> None:
    for found in _AFTER_HASH.finditer(text):
        if found["error"]:
            line = text.count("\n", 0, found.start()) + 1
            raise Unusable(f"has the spreadsheet error {found[0]} in line {line}; mend it, or write NaN if missing")


def strip_comments(text: bytes) -> bytes:
    """Without # comments, and with nan for #N/A. Any other spreadsheet error is refused."""
    if b"#" not in text:
        return text
    end = text.find(b"\n", text.rfind(b"#")) + 1 or len(text)  # the bulk of a file usually follows its last comment
    refuse_errors(head := text[:end].decode())
    return _AFTER_HASH.sub(lambda found: "nan" if found["no_value"] else "", head).encode() + text[end:]


def has_numbered_titles(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a table of coordinates starts with 0,1,2, which is how pandas titles columns that have no names."""
    titles = [cell for cell in rows[0] if cell] if len(rows) > 1 else []
    if len(titles) < 3 or titles != list(map(str, range(len(titles)))):
        return False
    # pandas leaves the title of its row numbers empty, and writes every coordinate with a decimal mark.
    cells = [cell for row in rows[1:50] for cell in row[:3]]
    if rows[0][0] and any(re.fullmatch(r"[-+]?\d+", cell) for cell in cells):
        raise Unusable("starts with 0,1,2, which may be a point or column titles; delete it, or put x,y,z above it")
    return True
