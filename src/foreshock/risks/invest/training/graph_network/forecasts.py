"""Walk-forward price forecasts: each comes from a network that saw nothing after its day."""

import copy
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_percentage_error as mape

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.progress import track

MAX_SHARES = 500
"""The learnt graph joins every pair of shares."""

_LONGEST_GAP_DAYS = 5
_FEWEST_DAYS = 200
_VALIDATION_SHARE = 0.15
_STEPS_BETWEEN_CHECKS = 25
_CHECKED_WINDOWS = 64
_SCALE = 10.0
"""Brings log changes over a few weeks to about 1. Fixed, so there is no scaler to leak."""
_LARGEST_CHANGE = 0.5
"""Beyond this a log change is probably a corporate action, and would dominate the loss."""


class GraphSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    channels: Annotated[int, msgspec.Meta(ge=1, le=256)] = 16
    steps: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 150
    """Batches in each year's fit, which starts from the weights of the year before."""
    batch: Annotated[int, msgspec.Meta(ge=2, le=1024)] = 16
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.001
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


def walk_forward(closes: pd.DataFrame, origins: Ints, fitting: GraphSettings) -> pd.DataFrame:
    """Forecast from these rising rows of ``closes``, refitting at the first of each year.

    A row for each origin, share and day ahead. ``forecast`` and ``outcome`` are that day's close
    over the origin's.
    """
    forecaster = _Forecaster(closes, fitting)
    years = pd.DatetimeIndex(closes.index[origins]).year
    paths = []
    for year in track(years.unique(), "Fitting the graph network"):
        forecaster.fit(int(origins[years == year][0]))
        paths.append(forecaster.forecast(origins[years == year]))
    forecast = np.exp(np.concatenate(paths))
    rows = pd.MultiIndex.from_product(
        [closes.index[origins], closes.columns, range(1, forecast.shape[2] + 1)],
        names=["time", "key", "days_ahead"],
    )
    columns = {"forecast": forecast.ravel(), "outcome": np.exp(forecaster.future(origins)).ravel()}
    return pd.DataFrame(columns, rows).dropna(subset="forecast").reset_index()


def as_indicators(forecasts: pd.DataFrame) -> pd.DataFrame:
    """The events that carry each origin's mean forecast to the ``invest`` monitor."""
    means = forecasts.groupby(["time", "key"], sort=False)["forecast"].mean().reset_index()
    days = means["time"].dt.strftime("%Y-%m-%d")
    columns = {"entity": means["key"], "series": "forecast", "period": days, "time": days}
    return pd.DataFrame(columns | {"value": means["forecast"]})


def settled(forecasts: pd.DataFrame) -> pd.DataFrame:
    """The forecasts whose every day has a close."""
    known = forecasts["outcome"].notna().groupby([forecasts["time"], forecasts["key"]])
    return forecasts[known.transform("all")].reset_index(drop=True)


def yearly_errors(forecasts: pd.DataFrame) -> pd.DataFrame:
    """The network's error beside that of repeating the last price, by year and overall."""
    rows = settled(forecasts).assign(last_price=1.0)
    periods = [*rows.groupby(rows["time"].dt.year.astype(str)), ("all", rows)] if len(rows) else []
    errors = [
        [year, *(mape(some["outcome"], some[name]) for name in ("forecast", "last_price"))]
        for year, some in periods
    ]
    return pd.DataFrame(errors, columns=["year", "graph network", "last price"]).set_index("year")


class _Forecaster:
    """Prices are logs relative to the close of the origin; a price before listing is absent."""

    def __init__(self, closes: pd.DataFrame, fitting: GraphSettings) -> None:
        # Imported here, so that a back-test without the hybrid needs no torch.
        import torch

        from foreshock.risks.invest.training.graph_network import wavenet

        if closes.shape[1] > MAX_SHARES:
            raise InputError(f"{closes.shape[1]:,} shares are more than the limit of {MAX_SHARES}")
        known = closes.where(closes > 0).ffill(limit=_LONGEST_GAP_DAYS).to_numpy(np.float64)
        self._back = np.arange(1 - wavenet.WINDOW_DAYS, 1)
        self._ahead = np.arange(1, wavenet.HORIZON_DAYS + 1)
        self._logs = np.pad(np.log(known), [(0, len(self._ahead)), (0, 0)], constant_values=np.nan)
        self._fitting = fitting
        self._random = np.random.default_rng(fitting.seed)
        torch.manual_seed(fitting.seed)
        self._network = wavenet.GraphWaveNet(closes.shape[1], fitting.channels)

    def fit(self, today: int) -> None:
        """Train on outcomes settled by this row, and keep the weights that validate best."""
        import torch

        if today < _FEWEST_DAYS:
            raise InputError(
                f"the graph network needs {_FEWEST_DAYS} days of prices before its first "
                f"forecast, and has {max(today, 0)}"
            )
        horizon = len(self._ahead)
        known_origins = np.arange(len(self._back) - 1, today - horizon + 1)
        split = int(len(known_origins) * (1 - _VALIDATION_SHARE))
        training, validation = known_origins[: split - horizon], known_origins[split:]
        validation = validation[:: max(len(validation) // _CHECKED_WINDOWS, 1)]
        optimiser = torch.optim.RMSprop(self._network.parameters(), self._fitting.learning_rate)
        best_error, best = np.inf, self._network.state_dict()
        for step in range(1, self._fitting.steps + 1):
            origins = self._random.choice(training, self._fitting.batch)
            past, future = (
                torch.from_numpy(_scaled(self._relative(origins, days)))
                for days in (self._back, self._ahead)
            )
            known = future.isfinite() & past.isfinite().all(dim=2, keepdim=True)
            errors = self._network.train()(past.nan_to_num()) - future.nan_to_num()
            optimiser.zero_grad()
            ((errors * known).square().sum() / known.sum().clamp(min=1)).backward()
            optimiser.step()
            if step % _STEPS_BETWEEN_CHECKS == 0 or step == self._fitting.steps:
                error = np.nansum(np.abs(self.forecast(validation) - self.future(validation)))
                if error < best_error:
                    best_error, best = error, copy.deepcopy(self._network.state_dict())
        self._network.load_state_dict(best)

    def forecast(self, origins: Ints) -> Floats:
        """Log changes, shaped (origins, shares, days); NaN for a share without a full window."""
        import torch

        past = torch.from_numpy(_scaled(self._relative(origins, self._back)))
        with torch.no_grad():
            changes = self._network.eval()(past.nan_to_num()).double() / _SCALE
        return changes.where(past.isfinite().all(dim=2, keepdim=True), torch.nan).numpy()

    def future(self, origins: Ints) -> Floats:
        return self._relative(origins, self._ahead)

    def _relative(self, origins: Ints, days: Ints) -> Floats:
        return self._logs[origins[:, None] + days].transpose(0, 2, 1) - self._logs[origins, :, None]


def _scaled(changes: Floats) -> np.typing.NDArray[np.float32]:
    return (changes.clip(-_LARGEST_CHANGE, _LARGEST_CHANGE) * _SCALE).astype(np.float32)
