"""Sudden moves of any price or rate, and of the whole market."""

from foreshock.risks.shock.market import MarketShock
from foreshock.risks.shock.monitor import Shock

__all__ = ["MarketShock", "Shock"]
