"""Yields, spreads and other rates."""

from foreshock.risks.rates.monitor import Rates

__all__ = ["Rates"]
