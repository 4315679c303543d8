"""Serving a network of any kind: binding its evidence, and the monitors that run one."""

from foreshock.monitors.networks.bayesian import BoundNetwork
from foreshock.monitors.networks.fuzzy import FuzzyNetworkMonitor

__all__ = ["BoundNetwork", "FuzzyNetworkMonitor"]
