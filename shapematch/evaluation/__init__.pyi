from .bench.benchmark import open_benchmark as open_benchmark
from .bench.results import Results as Results
from .bench.runner import run_benchmark as run_benchmark
from .errors import geodesic_error as geodesic_error
from .example import write_figure_benchmark as write_figure_benchmark
from .scores import Score as Score
from .scores import score_map as score_map
from .truth import Truth as Truth
