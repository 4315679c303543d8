"""Each experiment beside its sector's index and an equal-weight portfolio of the same shares."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from foreshock.reports import COLOURS, Report
from foreshock.risks.invest.training.backtest import annual_returns, hold, summarise
from foreshock.risks.invest.training.experiments import Trial
from foreshock.risks.invest.training.study import Study

EQUAL, INDEX = "Equal weights", "Index"
_PERCENT = ("compound", "average", "Treynor", "over equal weights", "low", "high")
FORMATS = dict.fromkeys(_PERCENT, ".1%") | {"beta": ".2f", "Sharpe": ".2f", "shares": ".1f"}


class Result:
    """One trial in one sector. ``returns`` has a row for each month held, a column for each run."""

    def __init__(self, trial: Trial, sector: str, prices: pd.DataFrame, cost: float) -> None:
        self.experiment, self.beta_limit, runs, self.months = trial
        self.sector = sector
        self.shares = float(np.mean([picks.filter(list(prices)).sum(axis=1) for picks in runs]))
        returns = [hold(prices, picks, self.months, cost) for picks in runs]
        self.returns = pd.DataFrame(dict(enumerate(returns)))


class Results:
    def __init__(
        self, study: Study, dates: pd.DatetimeIndex, cost: float, trials: list[Trial]
    ) -> None:
        self._study, self._dates = study, dates
        self._results: list[Result] = []
        self._baselines: dict[tuple[str, int], list[Result]] = {}
        for sector, names in study.sectors.items():
            prices, index = study.prices[names], study.indices[[sector]]
            self._results += [Result(trial, sector, prices, cost) for trial in trials]
            for months in dict.fromkeys(trial.months for trial in trials):
                self._baselines[sector, months] = [
                    Result(
                        Trial(name, np.nan, [held.loc[dates].notna()], months), sector, held, fee
                    )
                    for name, held, fee in ((EQUAL, prices, cost), (INDEX, index, 0.0))
                ]

    def table(self) -> pd.DataFrame:
        baselines = [result for pair in self._baselines.values() for result in pair]
        return self._table([*self._results, *baselines])

    def add_to(self, report: Report) -> None:
        for experiment in dict.fromkeys(result.experiment for result in self._results):
            report.heading(experiment)
            results = [result for result in self._results if result.experiment == experiment]
            shown = []
            with report.plot(
                "Growth of 1", columns=len(self._study.sectors), squeeze=False
            ) as axes:
                for sector, panel in zip(self._study.sectors, axes[0], strict=True):
                    own = [result for result in results if result.sector == sector]
                    baselines = self._baselines[sector, own[0].months]
                    self._draw(panel, own, baselines)
                    shown += [*own, *baselines]
            table = self._table(shown).set_index(["sector", "experiment", "beta limit"])
            years = [column for column in table.columns if column.isdigit()]
            report.table(table.drop(columns=["months", *years]), formats=FORMATS)
            with report.folded("Year by year"):
                report.table(table[years], formats=dict.fromkeys(years, ".1%"))

    def _table(self, results: Iterable[Result]) -> pd.DataFrame:
        return pd.DataFrame(map(self._row, results))

    def _row(self, result: Result) -> dict[str, Any]:
        """Figures are means over the runs."""
        equal, index = (one.returns[0] for one in self._baselines[result.sector, result.months])
        runs = [run for _, run in result.returns.items()]
        risk_free, dates = self._study.risk_free, self._dates
        measures = pd.DataFrame(
            summarise(run, index, risk_free, dates, result.months) for run in runs
        )
        years = pd.DataFrame(annual_returns(run, dates) for run in runs).mean()
        leads = years - annual_returns(equal, dates)
        reach = stats.t.ppf(0.95, len(leads) - 1) * leads.sem()
        return {
            "sector": result.sector,
            "experiment": result.experiment,
            "beta limit": result.beta_limit,
            "months": result.months,
            "shares": result.shares,
            **measures.mean(),
            "over equal weights": leads.mean(),
            "low": leads.mean() - reach,
            "high": leads.mean() + reach,
            **years.rename(str),
        }

    def _draw(self, panel: Any, results: list[Result], baselines: list[Result]) -> None:
        coloured = zip(results, itertools.cycle(COLOURS.values()))
        styles = [(f"beta limit {one.beta_limit:g}", colour, "-") for one, colour in coloured]
        styles += [(EQUAL, "black", "--"), (INDEX, "black", ":")]
        for result, (label, colour, dashes) in zip([*results, *baselines], styles, strict=True):
            months = self._study.prices.loc[self._dates[0] : result.returns.index[-1]].index
            growth = (1 + result.returns.reindex(months, fill_value=0)).cumprod()
            alpha = 1 if growth.shape[1] == 1 else 0.4
            panel.plot(growth, color=colour, linestyle=dashes, alpha=alpha)[0].set_label(label)
        panel.set_title(results[0].sector)
        panel.legend(fontsize=7, ncols=2)
