"""Benchmarks: each figure beside its peer and its floor, measured in the same run."""

import sys

from tools.cluster import PROJECT

sys.path.insert(0, str(PROJECT / "python/src"))
