"""A fuzzy network at work on a desk: what it carries between bars, and how it explains itself."""

import math
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints, Names
from foreshock.models import network
from foreshock.models.fuzzy_network import FuzzyNetwork, Levels, earlier, load_model
from foreshock.models.network.drivers import withdraw_each
from foreshock.monitors import Column, Driver, Explanation, Node, Output, Rule, Table
from foreshock.times import NEVER

_CALENDAR_DAYS_A_BAR = 7 / 5
_FIRE_ODDS, _CLEAR_ODDS = 3.0, 2.0


class LiveNetwork:
    def __init__(self, model: FuzzyNetwork) -> None:
        self.model = model
        self.version = model.version
        self._online = model.online_tables()
        carried = Column(np.nan, model.dynamic.start().shape[1:] if model.dynamic else (0,))
        # The open bar is scored again and again, so its belief counts only once it has closed.
        self._beliefs = Table(day=Column(NEVER), closed=carried, open=carried)

    def headline(self) -> Output:
        design, task = self.model.design, self.model.design.task
        return Output(
            "forecast" if design.defuzzify else "probability",
            f"{'Forecast' if design.defuzzify else 'Chance'} of {design.question}",
            ("fraction" if task else "number") if design.defuzzify else "probability",
            horizon=f"{task.bars} trading days" if task else None,
            horizon_days=round(task.bars * _CALENDAR_DAYS_A_BAR) if task else None,
        )

    def rules(self, declared: Sequence[Rule], shipped: str | None) -> tuple[Rule, ...]:
        """The monitor's rules, at the levels that suit this model.

        Those are the model's own, if it names any. The declared ones were chosen for the
        ``shipped`` model, so they hold only for its recipe and task. Any other model fires at
        three times its base rate's odds.
        """
        design, metric = self.model.design, self.headline().name
        if (levels := design.alert) is None:
            if design.defuzzify:
                return ()
            recipe = design.provenance and design.provenance.name
            if shipped and recipe == shipped and design.task == load_model(shipped).design.task:
                return tuple(declared)
            rate, multiples = design.base_rate, (_FIRE_ODDS, _CLEAR_ODDS)
            levels = Levels(*(round(k * rate / (1 - rate + k * rate), 4) for k in multiples))
        changes = {"metric": metric, "above": levels.above, "clear": levels.clear}
        return tuple(msgspec.structs.replace(rule, **changes) for rule in declared)

    def open_bars(
        self,
        keys: Sequence[str] | Names,
        days: Ints,
        evidence: Mapping[str, Floats],
        today: int = NEVER,
    ) -> Floats | None:
        """Note these keys' latest bars. Returns the beliefs to forecast them from, if any.

        With ``today``, evidence that comes after a bar's day is kept out of what that bar hands on.
        """
        if self.model.dynamic is None:
            return None
        rows, table = self._beliefs.add(keys), self._beliefs
        new = days > table["day"][rows]
        table["closed"][rows[new]], table["day"][rows] = table["open"][rows[new]], days
        beliefs, current = table["closed"][rows], new | (days >= today)
        after = self.model.dynamic.step(self.model.target, beliefs, evidence).belief
        table["open"][rows[current]] = after[current]
        return beliefs

    def unusual(self, values: Mapping[str, Floats]) -> dict[str, float]:
        """For each feature, the share of its known values outside what training saw."""
        shares = {}
        for name, (low, high) in self.model.design.ranges.items():
            if len(known := values[name][~np.isnan(values[name])]):
                shares[name] = float(np.mean((known < low) | (known > high)))
        return shares

    def learn(self, values: Mapping[str, Floats]) -> None:
        """Count one bar's cases, the target's outcome among their values."""
        assert self._online is not None
        self._online.learn(self.model.evidence(values))
        self.model = FuzzyNetwork(self._online.network, self.model.design)

    def explain(self, key: str, values: Mapping[str, Floats], notes: list[str]) -> Explanation:
        model, row = self.model, self._beliefs.row_of.get(key)
        evidence = model.evidence(values)
        belief = None if row is None else self._beliefs["closed"][[row]]
        forecast, effects = withdraw_each(
            model.forecast, evidence, *([] if belief is None else [belief])
        )
        drivers = [
            Driver(name, float(effect[0]), self._reading(name, values[name][0], evidence[name][0]))
            for name, effect in effects.items()
            if not math.isnan(values[name][0])
        ]
        # Opposing odds mean nothing for a number, so only surprise can flag one.
        pulls = {} if model.design.defuzzify else effects
        if network.Explanation(
            forecast, pulls, network.surprise(model.network, evidence)
        ).conflicting[0]:
            notes = [*notes, "The evidence conflicts: it points both ways, or is rare together."]
        return Explanation(
            sorted(drivers, key=lambda driver: -abs(driver.effect)),
            network=[
                self._node(name, values, evidence, belief)
                for name in model.network.nodes
                if name != earlier(model.design.persistent or "")
            ],
            notes=notes,
        )

    def _reading(self, name: str, value: float, shares: Floats) -> str:
        state = self.model.variables[name].states[int(shares.argmax())].replace("_", " ")
        return f"{self.model.design.features[name].show(value)}, {state}"

    def _node(
        self,
        name: str,
        values: Mapping[str, Floats],
        evidence: Mapping[str, Floats],
        belief: Floats | None,
    ) -> Node:
        node = self.model.network.nodes[name]
        observed = name in values and not math.isnan(values[name][0])
        beliefs = evidence[name] if observed else self.model.posterior(name, evidence, belief)
        return Node(
            name,
            list(node.states),
            np.nan_to_num(beliefs[0]).tolist(),
            [each for each in node.parents if each != earlier(self.model.design.persistent or "")],
            observed,
            self.model.design.features[name].unlogged(values[name][0]) if observed else None,
        )

    def snapshot(self) -> Tree:
        online = self._online.snapshot() if self._online else None
        return {"version": self.version, "beliefs": self._beliefs.snapshot(), "online": online}

    def restore(self, snapshot: Tree) -> None:
        """Another model's beliefs and counts mean nothing to this one."""
        if snapshot.get("version") != self.version:
            return
        self._beliefs.restore(snapshot["beliefs"])
        if self._online:
            self._online.restore(snapshot["online"])
            self.model = FuzzyNetwork(self._online.network, self.model.design)
