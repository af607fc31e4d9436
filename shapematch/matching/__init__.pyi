from .loading import load_match as load_match
from .pipeline import match as match
from .prepare.prepared import Prepared as Prepared
from .result import Match as Match
