"""The study's experiments: beta limits, holding periods, extension, ablation, hybrid and noise."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from foreshock.errors import InputError
from foreshock.progress import track
from foreshock.risks.invest.training.backtest import MONTHS_IN_A_YEAR, signals
from foreshock.risks.invest.training.graph_network.forecasts import GraphSettings, as_indicators
from foreshock.risks.invest.training.study import MARKET, Study, add_noise

Limits = Annotated[tuple[Annotated[float, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=1)]
Year = Annotated[int, msgspec.Meta(ge=1801, le=2199)]
BASE, NOISE = "Base", "Noise"


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    fundamentals: str
    indices: str
    daily_closes: str
    first_year: Year
    last_year: Year
    publication_delay_days: Annotated[int, msgspec.Meta(ge=0, le=365)]
    rebalance_month: Annotated[int, msgspec.Meta(ge=1, le=12)]
    trading_cost: Annotated[float, msgspec.Meta(ge=0, lt=0.5)]
    beta_limits: Limits
    variant_beta_limits: Limits
    hybrid: bool
    noise_runs: Annotated[int, msgspec.Meta(ge=0, le=1000)]
    noise_share: Annotated[float, msgspec.Meta(ge=0, le=1)]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    monitor: dict[str, Any] = {}
    fitting: GraphSettings = GraphSettings()


class Trial(NamedTuple):
    """Each of ``runs`` has a row for each decision date, and says which shares to hold."""

    experiment: str
    beta_limit: float
    runs: list[pd.DataFrame]
    months: int = MONTHS_IN_A_YEAR


class Experiments:
    def __init__(self, study: Study, recipe: Recipe) -> None:
        self._recipe = recipe
        months = pd.DatetimeIndex(study.prices.index[:-1])
        years = (months + pd.offsets.MonthEnd(1)).year
        chosen = (years >= recipe.first_year) & (years <= recipe.last_year)
        self.dates = months[chosen & (months.month == recipe.rebalance_month)]
        if self.dates.empty:
            raise InputError(
                f"{recipe.fundamentals} has no decision date from first_year = {recipe.first_year} "
                f"to last_year = {recipe.last_year}"
            )
        prices = study.prices.melt(var_name="entity", ignore_index=False).dropna()
        ticks = prices.reset_index(names="time").assign(series="price", period="")
        published = study.indicators(recipe.publication_delay_days)
        self._figures = pd.concat([ticks, published], ignore_index=True)
        self._settings = {"market": MARKET, "sectors": study.sectors} | recipe.monitor
        limits = sorted({*recipe.beta_limits, *recipe.variant_beta_limits})
        self.base = {limit: self._scores(self._figures, limit) for limit in limits}
        """The base system's scores at each beta limit."""

    def trials(self, forecasts: pd.DataFrame | None) -> Iterator[Trial]:
        recipe = self._recipe
        for limit, scores in self.base.items():
            yield Trial(BASE, limit, _recommended(scores))
        for limit in recipe.variant_beta_limits:
            scores = self.base[limit]
            yield Trial("Base, one month", limit, _recommended(scores), months=1)
            # Ablation keeps the screens, and buys either of one diagram's two better verdicts.
            for name in ("value", "quality"):
                passes = (scores["screened_out"] == 0) & (scores[name] >= 1)
                yield Trial(f"{name.title()} only", limit, [passes.unstack(fill_value=False)])
        # Beta tells shares apart only where the limit lets in some above 1.
        for limit in sorted({*recipe.variant_beta_limits, max(self.base)}):
            scores = self._scores(self._figures, limit, systematic_risk=True)
            yield Trial("Systematic risk", limit, _recommended(scores))
        if forecasts is not None:
            events = as_indicators(forecasts).astype({"time": "datetime64[ms]"})
            for limit in recipe.variant_beta_limits:
                picks = _recommended(self._scores(pd.concat([self._figures, events]), limit))
                yield Trial("Hybrid", limit, picks)
                yield Trial("Hybrid, one month", limit, picks, months=1)
        random = np.random.default_rng(recipe.seed)
        noisy = [Trial(NOISE, limit, []) for limit in recipe.variant_beta_limits]
        for _ in track(range(recipe.noise_runs), "Adding noise"):
            figures = add_noise(self._figures, recipe.noise_share, random)
            for trial in noisy:
                trial.runs.extend(_recommended(self._scores(figures, trial.beta_limit)))
        yield from noisy if recipe.noise_runs else ()

    def _scores(self, figures: pd.DataFrame, beta_limit: float, **settings: Any) -> pd.DataFrame:
        return signals(figures, self.dates, self._settings | settings | {"beta_limit": beta_limit})


def _recommended(scores: pd.DataFrame) -> list[pd.DataFrame]:
    return [(scores["recommendation"] == 1).unstack(fill_value=False)]
