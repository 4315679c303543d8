"""The move of every price and rate in its own sigmas, and the pages that it earns."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from foreshock.archive import Tree
from foreshock.arrays import Codes, Flags, Floats, Ints
from foreshock.desk.rules import Severity
from foreshock.feeds.events import TICK_FIELDS
from foreshock.feeds.series import Series
from foreshock.feeds.window import NO_BAR, Days
from foreshock.kernels import kernel
from foreshock.monitors import (
    CLOSED,
    LIVE,
    Column,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Retired,
    Rule,
    Runbook,
    Section,
    Table,
    View,
)
from foreshock.risks.shock import stages
from foreshock.risks.shock.budget import USUAL_LEVEL, Budget, Spending
from foreshock.risks.shock.curves import CurvePages, curve_of
from foreshock.risks.shock.explanation import Standing, explain_move
from foreshock.risks.shock.forecast import PROBABILITY, NextHour
from foreshock.risks.shock.market import MarketShock, market_pages, typical_move
from foreshock.risks.shock.moves import stakes_of
from foreshock.sections import DeskPath
from foreshock.times import DAY, NEVER

_KINDS = tuple(TICK_FIELDS)
_ACTIVE_DAYS = 35
_APART_FROM_THE_MARKET = 3
"""To be news of its own, a move is twice its level plus this many of the market's typical one."""


class Shock(Monitor["Shock.Settings"]):
    """Moves either way from the highest or lowest value of the last trading day, or on daily data
    from the previous close. A volatility index has shocks only when it rises.

    Every shock is announced, as `info` unless the desk's budget of pages affords it.
    """

    class Settings(Section, frozen=True):
        pages_a_year: Annotated[float, msgspec.Meta(ge=1, le=100_000)] | None = None
        """For the whole desk. Unset, 200, and no more than about 23 for any one key."""
        pages_a_day: Annotated[int, msgspec.Meta(ge=1)] = 15
        """The most that single keys may have in a day of UTC."""
        model: DeskPath | None = None
        """A .fbn file from `foreshock train shock`, for `probability`. No page rests on it."""

    name = "shock"
    may_skip_steps = True
    inputs = (Input("prices"), Input("rates"))
    reads = (MarketShock.name, "portfolio")
    outputs = (
        Output("move", "The move, in daily sigmas and with its sign", rests_on_model=False),
        Output(
            "size",
            "The move plus a part of the next hour's expected volatility, in sigmas, at its "
            "highest of the last quarter of a trading day",
            rests_on_model=False,
        ),
        Output(
            "strength",
            "That size over the one at which this key's shocks are announced",
            rests_on_model=False,
        ),
        PROBABILITY,
    )
    rules = (
        Rule(
            name="Shock",
            metric="strength",
            above=1.0,
            clear=0.9,
            summary="Shock",
            runbook=Runbook(
                what_happened="A price or rate has moved far, or fast, for its own recent history.",
                why_it_matters="Limits and hedges that were sized on calmer days may not hold, and "
                "such a move is often not over. It pages again if it worsens.",
                how_to_investigate="Check the value against a second source, above all if it is "
                "unconfirmed. Then look for news or a halt, and for a share a dividend or a "
                "split.",
                what_to_do="Check it against a second source, then review the positions that it "
                "touches.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._next_hour = NextHour(settings.model)
        self.model_version = self._next_hour.model.version
        self._budget = Budget(settings.pages_a_year, settings.pages_a_day)
        self._curve_pages = CurvePages()
        self._keys = Table(
            kind=Column(0),
            row=Column(0),
            level=Column(USUAL_LEVEL),
            stage=Column(stages.UNPAGED),
            confirmed_stage=Column(stages.UNPAGED),
            met=Column(np.nan),
        )
        self._rows = {kind: np.empty(0, np.int64) for kind in _KINDS}
        """For each row of a series, its row in ``_keys``."""
        self._planned_day = NEVER
        self.urgent_size = USUAL_LEVEL

    @property
    def pages_a_year(self) -> float:
        return self._budget.pages_a_year

    def step(self, view: View) -> Reading | None:
        feeds = [series for series in (view.prices, view.rates) if series.has_news]
        has_new_keys = [self._admit(series) for series in feeds]
        if not view.is_quiet:
            day = max((int(series.days[:, -1].max()) for series in feeds), default=NEVER)
            if day > self._planned_day or any(has_new_keys) or view.positions or view.afresh:
                self._plan(view, day)
        parts = [*map(self._score, feeds)]
        if not parts:
            return None
        rows, values, status, days = (
            map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
        )
        return Reading(self._keys.keys[rows], values, status, days)

    def triage(
        self, view: View, rule: Rule, fired: Sequence[str], firing: Sequence[str]
    ) -> Mapping[str, Severity]:
        if rule.name != "Shock" or rule.severity == "info":
            return {}
        table, rows = self._keys, self._keys.add([*fired, *firing])
        for column in ("stage", "confirmed_stage"):
            table[column][rows[: len(fired)]] = stages.UNPAGED
        table["met"][rows[: len(fired)]] = np.nan
        earned = []
        for code, series in enumerate((view.prices, view.rates)):
            if len(own := rows[table["kind"][rows] == code]):
                # A page for a bad tick must not raise the bar for the next one.
                at = table["row"][own]
                belied = own[_are_belied(series, at, table["met"][own])]
                table["stage"][belied] = table["confirmed_stage"][belied]
                # Only a live desk scores a key whose market has reopened and not yet ticked.
                values = series.paths["value"][at] * series.paths["unit"][at]
                is_new, table["met"][own] = values != table["met"][own], values
                sure, own = own[~series.paths["unconfirmed"][at]], own[is_new]
                places = table["row"][own]
                pages = stages.advance(
                    series.paths, places, table["stage"], own, table["level"], view.time
                )
                table["confirmed_stage"][sure] = table["stage"][sure]
                moves = series.paths["move"][places]
                earned += [(own[i], pages[i], moves[i]) for i in np.flatnonzero(pages)]
        severities: dict[str, Severity] = dict.fromkeys(fired, "info")
        if not earned:
            return severities
        stakes, market = stakes_of(view), typical_move(view)
        earned.sort(key=lambda one: -abs(one[2]))
        earned.sort(key=lambda one: -stakes.get(table.keys[one[0]], 0) * abs(one[2]))
        curves = {row: curve_of(view, table.keys[row]) for row, _, _ in earned}
        critical = [curves[row] for row, page, _ in earned if page == stages.CRITICAL]
        for row, page, move in earned:
            if market and abs(move) < 2 * table["level"][row] + _APART_FROM_THE_MARKET * market:
                continue
            key, is_critical = table.keys[row], page == stages.CRITICAL
            if curve := curves[row]:
                if self._curve_pages.has_told(curve, move, view.time):
                    continue
                is_critical = any(curve is one for one in critical)
            if self._budget.spend(view.time, is_critical, key in stakes):
                severities[key] = "critical" if is_critical else rule.severity
                if curve:
                    self._curve_pages.tell(curve, move, view.time)
        return severities

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        place = self._keys.row_of[key]
        series, row = view.series(_KINDS[self._keys["kind"][place]]), self._keys["row"][place]
        if metric == PROBABILITY.name:
            return self._next_hour.explain(series, row)
        keys = self._keys
        is_belied = _are_belied(series, np.array([row]), keys["met"][[place]])[0]
        is_paging = keys["stage"]["time"][place] == view.time
        standing = Standing(float(keys["level"][place]), is_paging, is_belied)
        return explain_move(view, key, series, row, metric, standing)

    def forget(self, view: View, retired: Retired) -> None:
        super().forget(view, retired)
        for code, kind in enumerate(_KINDS):
            rows = self._rows[kind] = np.flatnonzero(self._keys["kind"] == code)
            self._keys["row"][rows] = np.arange(len(rows))

    def snapshot(self) -> Tree:
        spending = msgspec.to_builtins(self._budget.spending)
        tables = {"keys": self._keys.snapshot(), "curves": self._curve_pages.table.snapshot()}
        return tables | {"spending": spending, "planned": self._planned_day}

    def restore(self, snapshot: Tree) -> None:
        self._keys.restore(snapshot["keys"])
        self._curve_pages.table.restore(snapshot["curves"])
        self._budget.spending = msgspec.convert(snapshot["spending"], Spending)
        self._planned_day = snapshot["planned"]
        self._rows = {
            kind: np.flatnonzero(self._keys["kind"] == code) for code, kind in enumerate(_KINDS)
        }
        self.urgent_size = float(self._keys["level"].min(initial=USUAL_LEVEL))

    def _score(self, series: Series) -> tuple[Ints, Floats, Codes, Ints]:
        own_rows, levels = self._rows[series.kind], self._keys["level"]
        rows, values, status, days = _read(
            series.marks, series.paths, series.status, series.days, own_rows, levels
        )
        values[:, -1] = self._next_hour.probabilities(series, rows)
        return own_rows[rows], values, status, days

    def _admit(self, series: Series) -> bool:
        """A price and a rate of one name are told apart by the stream of the later one."""
        known = len(self._rows[series.kind])
        if known == len(series):
            return False
        taken = self._keys.row_of
        names = [f"{series.kind}/{key}" if key in taken else key for key in series.keys[known:]]
        rows = self._keys.add(names)
        self._keys["kind"][rows] = _KINDS.index(series.kind)
        self._keys["row"][rows] = np.arange(known, len(series))
        self._rows[series.kind] = np.concatenate([self._rows[series.kind], rows])
        return True

    def _plan(self, view: View, day: int) -> None:
        """Share out the budget: once a day, and when keys or positions come."""
        size, self._planned_day = len(self._keys), max(day, self._planned_day)
        if not size:
            return
        is_intraday, is_active, stakes = np.zeros(size, bool), np.zeros(size, bool), np.zeros(size)
        for series in (view.prices, view.rates):
            rows = self._rows[series.kind]
            is_intraday[rows] = series.ticks_through_the_day[: len(rows)]
            is_active[rows] = series.days[: len(rows), -1] > view.time // DAY - _ACTIVE_DAYS
        for key, stake in stakes_of(view).items():
            if key in view.prices.row_of:
                stakes[self._rows["prices"][view.prices.row_of[key]]] = stake
        self._budget.charge(view.time, market_pages(view))
        self._keys["level"][:] = self._budget.levels(view.time, is_intraday, is_active, stakes)
        self.urgent_size = float(self._keys["level"].min(initial=USUAL_LEVEL))


def _are_belied(series: Series, rows: Ints, values: Floats) -> Flags:
    """Whether each of these values has turned out to be a bad tick."""
    rejected = series.doubts["rejected_value"][rows]
    return np.abs(values - rejected) < 1e-9 * np.abs(rejected)


@kernel
def _read(
    marks: Codes, paths: NDArray[Any], status: Codes, days: Days, own_rows: Ints, levels: Floats
) -> tuple[Ints, Floats, Codes, Ints]:
    rows = np.flatnonzero((marks != 0) & (days[:, -1] != NO_BAR))
    values, bar_days = np.empty((len(rows), 4)), np.empty(len(rows), np.int64)
    statuses = status[rows]
    for index, row in enumerate(rows):
        path, level = paths[row], min(levels[own_rows[row]], USUAL_LEVEL)
        size = path.lone_wick if path.lone_wick > path.size else path.size
        values[index, 0], values[index, 1] = path.move, size
        values[index, 2], bar_days[index] = size / level, days[row, -1]
        # A jump in a session's last bar is overdue only after the close, and must page then.
        if path.unconfirmed and status[row] == CLOSED:
            statuses[index] = LIVE
    return rows, values, statuses, bar_days
