"""Streaming early warning for risk desks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foreshock.models.network import load_network
    from foreshock.replays import replay

__all__ = ["load_network", "replay"]

# Imported on first use, so that the command line starts without numba and pandas.
_HOMES = {"load_network": "foreshock.models.network", "replay": "foreshock.replays"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foreshock' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
