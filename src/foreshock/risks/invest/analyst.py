"""From comparisons to a recommendation: Value and Quality decide, then Recommendation does."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foreshock.archive import fingerprint
from foreshock.arrays import Floats
from foreshock.errors import InputError
from foreshock.models import SHIPPED
from foreshock.risks.invest.diagrams import Verdict, load_diagram
from foreshock.risks.invest.ratios import Comparison
from foreshock.risks.invest.vocabulary import Thresholds, load_vocabulary

PUBLISHED = SHIPPED / "invest"
OPTIONS = {
    "value": ("Cheap", "FairValue", "Expensive"),
    "quality": ("High", "Medium", "Low"),
    "recommendation": ("No", "Yes"),
}
_VOCABULARY = "vocabulary.toml"


class Verdicts(NamedTuple):
    """Columns follow ``OPTIONS``. A row is NaN where there is nothing to decide on."""

    value: Verdict
    quality: Verdict
    recommendation: Verdict


class Analyst:
    """The vocabulary and the three diagrams. A file that ``folder`` lacks is the published one.

    >>> analyst = Analyst()
    >>> evidence = analyst.evidence({
    ...     "pe_vs_market": Comparison(np.array([0.8]), np.array([1.0])),
    ...     "roe_vs_cost_of_equity": Comparison(np.array([20.0]), np.array([11.0])),
    ... })
    >>> analyst.decide(evidence).recommendation.utility.round(1)
    array([[-183. ,  277.3]])
    """

    def __init__(self, folder: Path = PUBLISHED, margin: float = 0.1, fuzzy: bool = False) -> None:
        paths = _files(folder)
        self.diagrams = {name: load_diagram(paths[f"{name}.bifxml"], name) for name in OPTIONS}
        self._check_options(folder)
        vocabulary = load_vocabulary(paths[_VOCABULARY])
        self.ratios = vocabulary.ratios
        self._thresholds = {
            name: Thresholds(ratio, margin, fuzzy=fuzzy) for name, ratio in self.ratios.items()
        }
        try:
            self._links = {name: self._link(name) for name in self.ratios}
            for rule in vocabulary.overrides:
                for when in rule.when:
                    self.diagrams[rule.diagram].override(rule.replace, rule.by, when)
        except InputError as error:
            raise InputError(f"{paths[_VOCABULARY]}: {error}") from None

    def evidence(self, comparisons: Mapping[str, Comparison]) -> dict[str, Floats]:
        """Each ratio's share of each state, in the vocabulary's order."""
        return {
            name: self._thresholds[name].shares(comparison.gap)
            for name, comparison in comparisons.items()
            if name in self.ratios
        }

    def decide(self, evidence: Mapping[str, Floats]) -> Verdicts:
        """Value and Quality each need at least one ratio: a prior alone is not a judgement."""
        rows = len(next(iter(evidence.values())))
        observed: dict[str, dict[str, Floats]] = {name: {} for name in OPTIONS}
        blind = {name: np.ones(rows, np.bool_) for name in OPTIONS}
        for name, shares in evidence.items():
            diagram, node, order = self._links[name]
            observed[diagram][node] = shares[:, order]
            if name not in ("forecast", "systematic_risk"):
                blind[diagram] &= np.isnan(shares[:, 0])

        def decide(name: str) -> Verdict:
            verdict = self.diagrams[name].decide(observed[name], rows)
            verdict.support[blind[name]] = verdict.utility[blind[name]] = np.nan
            return verdict

        value, quality = decide("value"), decide("quality")
        observed["recommendation"] |= {"value": value.support, "quality": quality.support}
        blind["recommendation"] = np.isnan(value.support[:, 0] + quality.support[:, 0])
        return Verdicts(value, quality, decide("recommendation"))

    def _check_options(self, folder: Path) -> None:
        last = self.diagrams["recommendation"]
        for name, options in OPTIONS.items():
            passed_on = options if name == "recommendation" else last.observed.get(name, ())
            if not tuple(self.diagrams[name].options) == tuple(passed_on) == options:
                raise InputError(
                    f"{folder}: wherever it appears, {name!r} needs the states "
                    f"{', '.join(options)}, in this order"
                )

    def _link(self, name: str) -> tuple[str, str, list[int]]:
        """The diagram and node that a ratio feeds, and its states in the node's order."""
        ratio = self.ratios[name]
        diagram, _, node = ratio.node.partition(".")
        states = self.diagrams[diagram].observed.get(node) if diagram in OPTIONS else None
        if states is None:
            raise InputError(f"ratio {name} feeds {ratio.node}, which no decision observes")
        if set(states) != ratio.states.keys():
            raise InputError(f"ratio {name} needs the states of {ratio.node}: {', '.join(states)}")
        return diagram, node, [list(ratio.states).index(state) for state in states]


def version_of(folder: Path) -> str:
    """A short name for the files that an ``Analyst`` of this folder reads."""
    return fingerprint(b"".join(path.read_bytes() for path in _files(folder).values()))


def _files(folder: Path) -> dict[str, Path]:
    names = [_VOCABULARY, *(f"{name}.bifxml" for name in OPTIONS)]
    found = {name: folder / name for name in names if (folder / name).is_file()}
    if not found:
        raise InputError(f"{folder} holds none of {', '.join(names)}")
    return {name: found.get(name, PUBLISHED / name) for name in names}


def choose(support: Floats, previous: Floats, keep_above: float) -> Floats:
    """The best-supported option's index, unless the previous choice keeps enough support.

    >>> choose(np.array([[0.4, 0.6], [0.2, 0.8], [np.nan] * 2]), np.zeros(3), keep_above=0.25)
    array([ 0.,  1., nan])
    """
    held = np.nan_to_num(previous).astype(np.int64)
    stays = ~np.isnan(previous) & (support[np.arange(len(support)), held] > keep_above)
    return np.where(np.isnan(support[:, 0]), np.nan, np.where(stays, held, support.argmax(axis=1)))
