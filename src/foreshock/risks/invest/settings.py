"""The ``[monitors.invest]`` table."""

from typing import Annotated

import msgspec

from foreshock.risks.portfolio.settings import best_match
from foreshock.sections import DeskPath, Duration, Section
from foreshock.times import DAY


class InvestSettings(Section, frozen=True, kw_only=True):
    market: str = "MARKET"
    """The entity that publishes the market's P/E and return, the risk-free rate and inflation."""
    sectors: dict[str, tuple[str, ...]] = {}
    """Each sector's entity, with the names, or patterns with ``*``, of its shares."""
    beta_limit: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    margin: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.1
    """The margin of safety: how far a ratio must be from its yardstick to count as different."""
    fuzzy: bool = False
    """Blur the thresholds, and keep a verdict while it has over a quarter of the support."""
    systematic_risk: bool = False
    """Give the Quality diagram each share's beta as evidence."""
    stress_monitor: str | None = None
    """A monitor, such as market_stress, whose probability the Recommendation diagram is to see."""
    stress_threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.18
    max_age: Duration = Duration(550 * DAY)
    """Older accounts, betas and yearly rates are unknown."""
    diagrams: DeskPath | None = None
    """A folder of edited diagrams and vocabulary."""

    def sector_of(self, symbol: str) -> str | None:
        sectors = {name: sector for sector, names in self.sectors.items() for name in names}
        return sectors.get(best_match(symbol, sectors))
