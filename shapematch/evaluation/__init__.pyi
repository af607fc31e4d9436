from .errors import geodesic_error as geodesic_error
