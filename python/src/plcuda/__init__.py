"""Loads plcuda's stores from arrays and frames, and opens them as GPU arrays."""

from plcuda._gpu_array import GpuArray
from plcuda._load import load
from plcuda._open import HostFallbackWarning, open
from plcuda._snapshot import Snapshot

__all__ = ["GpuArray", "HostFallbackWarning", "Snapshot", "load", "open"]
