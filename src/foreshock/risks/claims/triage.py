"""Claims as they come: each is scored on arrival and learnt from when its verdict follows."""

import math
from collections import OrderedDict

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.models.nac.online import WARM_UP, OnlineNAC, Record
from foreshock.risks.claims.river_classifier import RiverClassifier

_REASONS = 4
_LARGEST_KEPT_BYTES = 16_384
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode
_NO_ATTRIBUTES = _encode({})


class Case(msgspec.Struct, array_like=True, gc=False):
    """What is kept of a claim. Its probability is NaN if it could not be scored."""

    attributes: bytes
    seen: bytes
    probability: float = math.nan
    flagged: bool = False
    verdict: bool | None = None
    counted: bool = False
    """Whether it is in its book's sums, from which an amendment must take it again."""


class Triage:
    """Keeps the ``capacity`` claims that changed last, since a verdict may come bare."""

    def __init__(
        self, classifier: OnlineNAC | RiverClassifier, review_odds: float, capacity: int
    ) -> None:
        self.classifier = classifier
        self.cases: OrderedDict[str, Case] = OrderedDict()
        self._review_odds, self._capacity = review_odds, capacity

    @property
    def usual(self) -> float:
        """The share of fraud among remembered verdicts; NaN until there are enough of each kind."""
        honest, fraudulent = self.classifier.members.tolist()
        return (
            fraudulent / (honest + fraudulent) if min(honest, fraudulent) >= WARM_UP else math.nan
        )

    def score(self, claim: str, attributes: Record) -> Case:
        """Open a case, in place of any that the claim has."""
        chance, seen = self.classifier.score_one(attributes)
        case, usual = Case(_encode(attributes), seen), self.usual
        if not math.isnan(usual + chance) and self.classifier.knows_any(attributes):
            case.probability, case.counted = chance, True
            case.flagged = chance * (1 - usual) > self._review_odds * usual * (1 - chance)
        self.cases.pop(claim, None)
        if len(case.attributes) <= _LARGEST_KEPT_BYTES:
            self.cases[claim] = case
        while len(self.cases) > self._capacity:
            self.cases.popitem(last=False)
        return case

    def is_revised(self, case: Case, attributes: Record, verdict: bool | None) -> bool:
        """An amendment leaves the attributes as they were if it has none, or has a verdict.

        But those that come with a verdict are better than none at all.
        """
        if verdict is not None:
            return bool(attributes) and case.attributes == _NO_ATTRIBUTES
        return bool(attributes) and case.verdict is None and attributes != _decode(case.attributes)

    def learn(self, case: Case | None, restated: Record, verdict: bool, was: bool | None) -> bool:
        """Learn a verdict, in place of the one that there ``was``. False if it has no attributes.

        The attributes as scored are preferred: an investigation may write its finding into them.
        """
        attributes = restated
        if case is not None:
            attributes, was, case.verdict = _decode(case.attributes), case.verdict, verdict
        if verdict != was and attributes:
            if was is not None:
                self.classifier.forget_one(attributes, was)
            self.classifier.learn_one(attributes, verdict, seen=case.seen if case else b"")
        return verdict == was or bool(attributes)

    def reasons(self, attributes: Record) -> dict[str, float]:
        """The attributes that raise the odds of fraud most, each with its term in the log-odds."""
        shares = self.classifier.shares_one(attributes)
        strongest = sorted(shares, key=shares.__getitem__, reverse=True)[:_REASONS]
        return {name: shares[name] for name in strongest if shares[name] > 0}

    def snapshot(self) -> Tree:
        cases = np.frombuffer(_encode(list(self.cases.items())), np.uint8)
        return {"cases": cases, "classifier": self.classifier.snapshot()}

    def restore(self, snapshot: Tree, *, same_classifier: bool) -> None:
        cases = msgspec.msgpack.decode(snapshot["cases"].tobytes(), type=list[tuple[str, Case]])
        self.cases = OrderedDict(cases[-self._capacity :])
        if same_classifier:
            self.classifier.restore(snapshot["classifier"])
        else:
            for case in self.cases.values():
                case.seen, case.probability = b"", math.nan
