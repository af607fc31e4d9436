from .collection import Collection as Collection
from .collection import match_collection as match_collection
from .pipeline import match as match
from .prepare.prepared import Prepared as Prepared
from .result import Match as Match
from .loading import load_match as load_match
