"""What spreadsheets and pandas leave in a table of numbers."""

import re
from collections.abc import Sequence

from shapematch.io.checks import Unusable

# Errors such as #REF! and #DIV/0!, in any language, start like comments. #N/A stands for a missing value.
_ERROR = r"#(?:[¡¿]?[A-ZÄ-Ü/0]{3,12}[!?]|N/?[ADV]\b)"
_COMMENT = re.compile(rf"(?!{_ERROR})#[^\n]*")


def is_comment(cell: str) -> bool:
    return bool(_COMMENT.match(cell))


def strip_comments(text: bytes) -> bytes:
    """Without # comments, and with nan for #N/A. Other errors stay, so that they are refused as not numbers."""
    return _COMMENT.sub("", text.decode()).replace("#N/A", "nan").encode() if b"#" in text else text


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
