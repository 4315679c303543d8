"""INVEST share evaluation: ratios become evidence for three influence diagrams."""

from foreshock.risks.invest.monitor import Invest

__all__ = ["Invest"]
