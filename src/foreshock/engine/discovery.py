"""Finding the types of monitor that are installed."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points

from foreshock.errors import DeskError
from foreshock.monitors import Monitor

_RISKS = "foreshock.risks"
_GENERAL = ("foreshock.monitors.health", "foreshock.monitors.networks")


@cache
def monitor_types() -> Mapping[str, type[Monitor]]:
    """Every built-in monitor, and every one in the entry-point group ``foreshock.monitors``."""
    risks = pkgutil.iter_modules(importlib.import_module(_RISKS).__path__, f"{_RISKS}.")
    packages = map(importlib.import_module, [*_GENERAL, *(risk.name for risk in risks)])
    found = [getattr(package, name) for package in packages for name in package.__all__]
    for point in entry_points(group="foreshock.monitors"):
        try:
            found.append(point.load())
        except ValueError as error:
            raise DeskError(f"the monitor {point.value} is wrongly declared: {error}") from error
    return dict(sorted({monitor.name: monitor for monitor in found}.items()))
