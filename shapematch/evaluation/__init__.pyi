from .errors import geodesic_error as geodesic_error
from .scores import Score as Score
from .scores import score_map as score_map
from .truth import Truth as Truth
