"""The chance of a recession within a year, from each yield curve."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

import msgspec
import numpy as np
from msgspec.structs import replace

from foreshock.desk.curves import format_tenor
from foreshock.models.bnn.curve import Recessions, unseen_share
from foreshock.monitors import Diagnostic, Explanation, Input, Reading, Rule, Runbook, Section, View
from foreshock.monitors.curves import Curve, Yields
from foreshock.monitors.networks.neural import NetworkMonitor, headline, load_model
from foreshock.risks.rates.slopes import Row, diagnose_slope, read_curves, slope_of
from foreshock.sections import DeskPath

_UNITED_STATES = ("US", "USA", "USD", "UST", "TREASURY", "TREASURIES")


class Recession(NetworkMonitor[Recessions]):
    """From each [curve's](rates.md) slope, and its lowest of the last year. It starts on the first
    day, with a wider interval, and assumes that no recession is under way.
    """

    class Settings(Section, frozen=True):
        model: DeskPath | None = None
        """A file written by `foreshock train recession`."""
        alert_level: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
        """The level of the default rule and of `chance_above_level`: by default, twice the odds of
        the base rate."""
        # A desk is never told of recessions.
        learn: ClassVar[bool] = False

    name = "recession"
    scope = "curve"
    may_skip_steps = True
    inputs = (Input("curves"),)
    outputs = (
        headline("a month of recession within the next twelve", "12 months", 365),
        *NetworkMonitor.outputs,
    )
    rules = (
        Rule(
            name="RecessionLikely",
            metric="probability",
            severity="info",
            summary="A recession is unusually likely",
            runbook=Runbook(
                what_happened="The yield curve is flat or inverted, or has lately been, as it was "
                "in the year before past recessions.",
                why_it_matters="Defaults rise and shares fall in a recession. But the signal is "
                "often over a year early, and none followed that of 2022 within two years.",
                how_to_investigate="Read the interval and the drivers, then look for support in "
                "credit spreads and jobless claims, which the model does not see.",
                what_to_do="Raise it at the next risk meeting, and run the recession scenarios. Do "
                "not trade on this figure alone.",
            ),
        ),
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, load_model(settings.model, self.name, Recessions))

    def step(self, view: View) -> Reading | None:
        return read_curves(self, view, lambda name: self._row(view, name))

    def _row(self, view: View, name: str) -> Row:
        (short, yields), rows = self._slope(view.curves[name]), self.seen.add([name])
        if not yields.is_known:
            self.seen["values"][rows] = np.nan
            return Row(np.full(len(self.outputs), np.nan), yields)
        features = self.model.subject.read(yields.days, slope_of(yields), short)
        self.seen["values"][rows], self.seen["trust"][rows] = features
        return Row(self.score(rows)[0], yields)

    def _slope(self, curve: Curve) -> tuple[float, Yields]:
        """The short tenor that can be read, and the yields at both ends."""
        subject = self.model.subject
        usual = curve.yields(subject.short, subject.long)
        if not usual.is_known and subject.stand_in:
            other = curve.yields(subject.stand_in.short, subject.long)
            if other.is_known or other.status > usual.status:
                return subject.stand_in.short, other
        return subject.short, usual

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        if key not in view.curves:
            return Explanation(notes=["The desk no longer has this curve."])
        explanation, subject = super().explain(view, key, metric), self.model.subject
        short, yields = self._slope(view.curves[key])
        slope = f"The slope is {format_tenor(subject.long)} less {format_tenor(subject.short)}"
        if short != subject.short:
            slope += f", estimated from the {format_tenor(short)} yield"
        notes = [f"{slope}.", "It is assumed that no recession has begun.", *explanation.notes]
        if yields.is_known and unseen_share(yields.days):
            notes.append("The curve has under a year of history, so its lowest slope is estimated.")
        drivers = [
            replace(one, detail=one.detail.replace("out of date", "estimated"))
            for one in explanation.drivers
        ]
        return Explanation(drivers, yields.input_times, notes=notes, caveat=self._caveat(key))

    def diagnose(self, view: View) -> Iterator[Diagnostic]:
        place = f"monitors.{view.name_of(self)}"
        for name, curve in view.curves.items():
            ends = self._slope(curve)[0], self.model.subject.long
            yield from diagnose_slope(place, curve, ends)
            if caveat := self._caveat(name):
                cause = f"the forecast for {name} is from a model {caveat}"
                fix = "Read it with care, or train one on that country's curve and recessions"
                yield Diagnostic("assumed", place, cause, fix)

    def _caveat(self, curve: str) -> str:
        home = self.model.subject.trained_on
        if home.upper() in _UNITED_STATES:
            return "" if curve.upper() in _UNITED_STATES else "trained on the United States"
        return "" if curve == home else f"trained on {home}"
