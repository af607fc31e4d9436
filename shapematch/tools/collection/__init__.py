"""Put many shapes in one correspondence."""

from shapematch.tools.collection.pipeline import correspond_specimens, match_collection
from shapematch.tools.collection.result import Collection

__all__ = ["Collection", "correspond_specimens", "match_collection"]
