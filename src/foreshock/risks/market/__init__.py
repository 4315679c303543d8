"""The risk of a fall in one price, or in the whole market."""

from foreshock.risks.market.instrument_stress import InstrumentStress
from foreshock.risks.market.market_crisis import MarketCrisis
from foreshock.risks.market.market_stress import MarketStress
from foreshock.risks.market.rolling import Rolling

__all__ = ["InstrumentStress", "MarketCrisis", "MarketStress", "Rolling"]
