"""The value, performance and risk of each portfolio on the ``positions`` stream."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Flags, Floats, Ints
from foreshock.diagnostics import Diagnostic
from foreshock.feeds.bars import NO_BAR, Days
from foreshock.monitors import (
    LIVE,
    STALE,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Retired,
    View,
)
from foreshock.risks.portfolio import declarations
from foreshock.risks.portfolio import track_record as record
from foreshock.risks.portfolio.admission import admit
from foreshock.risks.portfolio.diagnostics import Gaps
from foreshock.risks.portfolio.explanation import Breakdown
from foreshock.risks.portfolio.holdings import Holdings
from foreshock.risks.portfolio.names import Names
from foreshock.risks.portfolio.quotes import BENCHMARK, UNHEARD
from foreshock.risks.portfolio.restatements import Restatements
from foreshock.risks.portfolio.settings import PortfolioSettings
from foreshock.risks.portfolio.simulation import Simulation
from foreshock.risks.portfolio.value_at_risk import STRESSED

_FIXED = (*declarations.RISK, *declarations.EXPOSURE, *declarations.RECORD)
_MOSTLY = 0.5
_SMALLEST_SQUARED = 1e-150


class Portfolio(Monitor[PortfolioSettings]):
    """Marks each portfolio to market, and measures what it could lose by the next close.

    A position with no price makes its portfolio's figures unknown. One with a stale price is valued
    at that price and named in an alert; if such positions are most of a portfolio, it is stale.
    """

    Settings = PortfolioSettings  # type: ignore[assignment]

    name = "portfolio"
    scope = "portfolio"
    inputs = (Input("positions"), Input("prices"), Input("rates"))
    outputs: Sequence[Output] = (
        *_FIXED,
        declarations.scenario_output("crash"),
        *declarations.QUALITY,
    )
    rules = declarations.RULES

    def __init__(self, settings: PortfolioSettings) -> None:
        super().__init__(settings)
        scenarios = map(declarations.scenario_output, settings.scenarios)
        self.outputs = (*_FIXED, *scenarios, *declarations.QUALITY)
        self.reads = (settings.stress_monitor,)
        self.history_bars = settings.window_days + 1
        self._holdings = Holdings(settings)
        self._record, self._quotes = self._holdings.portfolios, self._holdings.quotes
        self._simulation = Simulation(self._holdings)
        self._restatements = Restatements(self._holdings)
        self._names = Names(self._holdings)
        self._void: list[bool] = []
        """The scenarios whose losses were unknown when the portfolios were last scored."""
        self._is_fresh = True
        """Whether what is derived from the view has yet to be built."""

    def step(self, view: View) -> Reading | None:
        self._simulation.stress_period.remember(view)
        if not (len(self._record) or view.positions):
            return None
        self._quotes.refresh(view)
        amended = self._restatements.settle(view)
        totals, scenario_losses = self._holdings.revalue(view)
        self._restatements.book(view, totals["day"])
        traded, version = np.zeros(len(totals), np.bool_), self._quotes.version
        if view.positions:
            totals, scenario_losses, traded = self._trade(view, totals)
        unconfirmed, hidden = self._holdings.unconfirmed(totals["gross"])
        self._derive(view)
        self._is_fresh = False

        # A trade is live even on a shut market, so that limits see it. The next step undoes that.
        due = totals["moved"] | traded | self._record["just_traded"] | self._moves_all(view)
        due[amended] = True
        if (void := self._names.void.tolist()) != self._void or version != self._quotes.version:
            due[:], self._void = True, void
        self._record["just_traded"][:] = traded
        self._record["traded_day"][traded] = view.day
        if not len(rows := np.flatnonzero(due)):
            return None
        values = self._measure(view, rows, totals, scenario_losses[rows])
        totals, refused = totals[rows], self._record["refused"][rows]
        values[(totals["unpriced"] + refused > 0) | hidden[rows]] = np.nan
        counts = totals["positions"], totals["unpriced"], totals["stale"], unconfirmed[rows]
        values = np.column_stack([values, *counts, refused])
        status = np.where(traded[rows] | (totals["positions"] == 0), LIVE, totals["status"])
        status[totals["stale_gross"] > _MOSTLY * totals["gross"]] = STALE
        days = np.maximum(self._record["account"]["day"][rows], self._record["traded_day"][rows])
        return Reading(self._record.keys[rows], values, status.astype(np.int8), days)

    def money_at_stake(self) -> dict[str, float]:
        holdings = self._holdings
        gross = np.bincount(holdings.instruments, np.nan_to_num(np.abs(holdings.values)))
        held = np.flatnonzero(gross)
        return dict(zip(holdings.quotes.symbols[held], gross[held].tolist(), strict=True))

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        self._catch_up(view)
        row = self._record.row_of[key]
        notes = list(Gaps(self._simulation).notes(view, row, stressed=metric in STRESSED))
        if metric.endswith("_loss"):
            found = self._names.of_scenario(view, metric.removesuffix("_loss"))
            notes += map(str, found)
        return Breakdown(view, self._simulation, row).explain(metric, notes)

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        if len(self._record):
            self._catch_up(view)
            if len(view.prices):
                yield from self._names.diagnose(view)
            yield from Gaps(self._simulation).diagnose(view)

    def depends_on(self) -> list[str]:
        quotes, settings = self._quotes, self.settings
        if not len(held := np.unique(self._holdings.instruments).tolist()):
            return []
        rates = [quotes.quotations[one].rate for one in held] + [settings.risk_free]
        named = [rate for rate in rates if isinstance(rate, str)]
        return [*quotes.symbols[held], settings.benchmark_symbol, *named]

    def forget(self, view: View, retired: Retired) -> None:
        """Closed positions stay on record, and wait for their prices as new ones do."""
        self._quotes.forget(retired)
        self._simulation.stress_period.forget(retired)
        self._simulation.history.forget()
        self._names, self._is_fresh = Names(self._holdings), True

    def snapshot(self) -> Tree:
        return {
            "portfolios": self._record.snapshot(),
            "positions": self._holdings.snapshot(),
            "currencies": self._conversions(),
            "crisis": self._simulation.stress_period.snapshot(),
            "restatements": self._restatements.snapshot(),
            "void": self._void,
        }

    def restore(self, snapshot: Tree) -> None:
        record.restore(self._record, snapshot["portfolios"])
        self._holdings.restore(snapshot["positions"])
        self._simulation.history.rearrange()
        if "crisis" in snapshot:
            self._simulation.stress_period.restore(snapshot["crisis"])
            self._restatements.restore(snapshot["restatements"])
            self._void = snapshot["void"]
        if snapshot["currencies"] != self._conversions():
            # Values change with the way in which they are converted, and that is not a profit.
            self._holdings.values[:] = np.nan

    def _conversions(self) -> str:
        return repr(self.settings.currencies) + (self.settings.currency or "")

    def _catch_up(self, view: View) -> None:
        if self._is_fresh:
            self._quotes.refresh(view)
            self._derive(view)

    def _derive(self, view: View) -> None:
        self._simulation.refresh(view)
        self._names.refresh(view)

    def _trade(self, view: View, before: NDArray[Any]) -> tuple[NDArray[Any], Floats, Flags]:
        """The step's price moves fall on the old quantities, and its risk on the new."""
        positions, rows = admit(view.positions, self._holdings)
        if self._holdings.trade(positions):
            self._simulation.history.rearrange()
        self._quotes.refresh(view)
        totals, scenario_losses = self._holdings.revalue(view)
        earlier = totals[: len(before)]
        earlier["profit"], earlier["carried"] = before["profit"], before["carried"]
        earlier["day"] = np.maximum(before["day"], earlier["day"])
        traded = np.zeros(len(totals), np.bool_)
        traded[rows] = True
        return totals, scenario_losses, traded

    def _measure(
        self, view: View, rows: Ints, totals: NDArray[Any], scenario_losses: Floats
    ) -> Floats:
        """A column for each output but the counts of positions."""
        own = totals[rows]
        gross = np.where(own["gross"] > 0, own["gross"], np.nan)
        losses = self._simulation.losses(view, rows, own)
        var = losses[:, 0]
        scenario_losses[:, self._names.void] = np.nan
        return np.column_stack(
            [
                losses,
                var / gross,
                own["net"],
                own["gross"],
                own["largest"] / gross,
                own["squares"] / np.where(gross > _SMALLEST_SQUARED, gross, np.nan) ** 2,
                record.enter(
                    self._record,
                    rows,
                    totals,
                    var.copy(),
                    self._simulation.model.var_tail,
                    self._benchmark_bars(view),
                    self._risk_free(view),
                ),
                scenario_losses,
            ]
        )

    def _moves_all(self, view: View) -> bool:
        board = view.scores.get(self.settings.stress_monitor)
        if view.afresh or self._quotes.price_rows[BENCHMARK] == UNHEARD:
            return view.afresh
        return bool(self._quotes.latest["marks"][BENCHMARK] or (board and len(board.changed)))

    def _benchmark_bars(self, view: View) -> tuple[Floats, Days]:
        row = view.row(Input("prices", self.settings.benchmark_symbol))
        if row is None:
            return np.full(1, np.nan), np.full(1, NO_BAR, np.int32)
        return view.prices.closes[row], view.prices.days[row]

    def _risk_free(self, view: View) -> float:
        if not isinstance(self.settings.risk_free, str):
            return float(self.settings.risk_free)
        row = view.row(Input("rates", self.settings.risk_free))
        return np.nan if row is None else float(view.rates.closes[row, -1])
