"""Yields, spreads and other rates."""

from foreshock.risks.rates.monitor import Rates
from foreshock.risks.rates.recession import Recession
from foreshock.risks.rates.yield_curve import YieldCurve

__all__ = ["Rates", "Recession", "YieldCurve"]
