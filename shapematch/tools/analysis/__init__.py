"""Shape statistics and a report, from the folder that `landmarks` or `collection` wrote."""

from shapematch.tools.analysis.pipeline import analyze
from shapematch.tools.analysis.result import Analysis

__all__ = ["Analysis", "analyze"]
