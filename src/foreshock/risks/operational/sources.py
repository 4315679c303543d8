"""Where the fraud network's live evidence comes from."""

from foreshock.models.fuzzy import FuzzyVariable, Shape
from foreshock.monitors import Duration, Section
from foreshock.monitors.evidence import EACH, Figure, Score

FRAUD, COST = "fraudulent_claim", "cost_of_fraud"
"""The two nodes that every version of the fraud network has."""
EVERY_BOOK = "all"
"""The entity of an indicator that holds for each book without a figure of its own."""


class Condition(Section, frozen=True, kw_only=True):
    """A number that informs a node: an `indicator`, or a `monitor`'s `metric`."""

    sets: dict[str, Shape]
    """A fuzzy set for each of the node's states."""
    indicator: str | None = None
    monitor: str | None = None
    metric: str = "probability"
    key: str | None = None
    """The monitor's key. The default is the book, and `*` is the highest of all. Of
    `market_stress`, `*` is the S&P 500 if the desk has it."""
    share: bool = False
    """Whether the indicator lies from 0 to 1. Any other figure then makes the book unknown."""
    max_age: Duration | None = None
    """An older number is stale. For an indicator, the default is the monitor's."""

    def __post_init__(self) -> None:
        if (self.indicator is None) == (self.monitor is None):
            raise ValueError("give either `indicator` or `monitor`")

    def source(self, indicator_max_age: int) -> Figure | Score:
        if self.indicator:
            age = self.max_age or indicator_max_age
            return Figure(self.indicator, EVERY_BOOK, is_share=self.share, max_age=age)
        key, highest = self.key or EACH, self.key == "*"
        home = "SP500" if self.monitor == "market_stress" else ""
        return Score(self.monitor or "", self.metric, highest, home, key=key, max_age=self.max_age)


def _between(**peaks: float) -> dict[str, Shape]:
    return FuzzyVariable.from_peaks(peaks).sets


def _share(indicator: str, **peaks: float) -> Condition:
    return Condition(indicator=indicator, share=True, sets=_between(**peaks))


def usual_sources() -> dict[str, Condition]:
    return {
        "business_volume": Condition(
            monitor="claims_activity", metric="count_ratio", sets=_between(Low=0.6, High=1.6)
        ),
        "economic_cycle": Condition(
            monitor="market_stress", key="*", sets=_between(Up=0.08, Down=0.2)
        ),
        "underwriter_experience": _share("junior_underwriters", Senior=0, Junior=1),
        "assessor_experience": _share("junior_assessors", Senior=0, Junior=1),
        "branch_reliance": _share("branch_reliance", No=0, Yes=1),
        "random_checks": _share("random_checks", No=0, Yes=0.1),
        "loss_adjuster": _share("loss_adjuster", No=0, Yes=1),
    }
