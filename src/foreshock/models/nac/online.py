"""The classifier on a stream: two classes, a window of verdicts, and weights that keep learning.

A population search would stall a stream. Here each verdict instead takes one approximate Newton
step of logistic regression on the differences in matches, measured before the verdict joins the
profile. That keeps the weights learnt and the probabilities calibrated at once.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from river.base import Classifier

from foreshock.archive import Tree
from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.kernels import in_place_kernel, kernel
from foreshock.models.nac.encoding import MAX_FEATURES, Encoder
from foreshock.models.nac.model import AssociativeModel
from foreshock.models.nac.profile import Profile, count, match

WARM_UP = 10
"""Members that each class needs before its matches say enough to move the weights."""

# The prior of each weight, in log-odds, as chosen on the credit and marketing tables.
_FIRST_WEIGHT, _FIRST_PRECISION = 2.0, 0.25
_EMPTY = -1

Record = Mapping[Any, Any]


class OnlineNAC(Classifier):
    """A river classifier of ``True`` against ``False``, over numbers, texts and missing values.

    It remembers the last ``window`` examples and the first 256 feature names. Numbers of the
    features in ``categorical`` are mere names. ``predict_one`` says ``True`` where that is likelier
    than usual, which is the best cut-off for balanced accuracy however rare the class.

    >>> model = OnlineNAC()
    >>> for age in range(20, 80):
    ...     model.learn_one({"age": age, "area": "urban"}, age < 30)
    >>> model.predict_one({"age": 22, "area": "never seen"}), model.predict_one({"age": 70})
    (True, False)
    """

    def __init__(self, window: int = 10_000, categorical: Collection[str] | None = None) -> None:
        if window < 1:
            raise InputError("the window must hold at least one example")
        self.window = window
        self.categorical = categorical
        self._profile = Profile.of(np.empty((0, 0)), np.empty(0, np.int64), 2, np.empty(0, bool))
        self._beliefs = np.array([[0.0], [1.0]])
        """Each coefficient's mean and precision. The intercept comes first."""
        self._rows = np.empty((window, 0))
        self._labels = np.full(window, _EMPTY)
        self._learnt = 0
        self._name([])

    def start_from(self, model: AssociativeModel, features: Sequence[str]) -> None:
        """Begin with a trained model of two classes. Its rows stay for good, beside the window."""
        if (classes := len(model.intercepts)) != 2:
            raise InputError(f"the online classifier has two classes, and this model has {classes}")
        usual = np.log((model.profile.members[1] + 1) / (model.profile.members[0] + 1))
        means = np.append(np.diff(model.intercepts) - usual, model.slope * model.weights)
        self._profile = model.profile.resized()
        self._beliefs = np.array([means, np.ones_like(means)])
        self._rows = np.full((self.window, len(features)), np.nan)
        self._name(features)

    @property
    def features(self) -> tuple[str, ...]:
        return self._encoder.names

    @property
    def members(self) -> Ints:
        """How many examples of ``False`` and of ``True`` are remembered."""
        return self._profile.members

    def knows_any(self, x: Record) -> bool:
        """Whether it has learnt about any feature that the record has a value for."""
        return any(x[name] not in (None, "") for name in x if name in self._known)

    def learn_one(self, x: Record, y: Any, *, seen: bytes = b"") -> None:
        """``seen`` is what `score_one` saw of this example, if it was scored before its verdict.

        Without it, a feature such as the month earns weight for echoing the verdicts just before
        this one, which were not known in time to be of use.
        """
        if y not in (False, True):
            raise InputError(f"the online classifier learns True or False, not {y!r}")
        if not self._known.issuperset(x):
            self._admit(x)
        if not self._spare_levels:
            self._make_room()
        self._spare_levels -= 1
        terms, row = seen[: len(seen) // 2 + 4], seen[len(seen) // 2 + 4 :]
        if len(seen) != self._seen_bytes:
            row = self._encoder.row(x)
        slot = self._learnt % self.window
        _learn(*self._profile, self._beliefs, self._rows, self._labels, slot, row, int(y), terms)
        self._learnt += 1

    def predict_proba_one(self, x: Record, **_: Any) -> dict[Any, float]:
        chance, _seen = self.score_one(x)
        return {False: 1 - chance, True: chance}

    def score_one(self, x: Record) -> tuple[float, bytes]:
        """The chance of ``True``, and its terms and row, to be handed back to `learn_one`."""
        row = self._encoder.row(x)
        return _chance(*self._profile, self._beliefs, row, self._terms), self._terms.tobytes() + row

    def predict_one(self, x: Record, **_: Any) -> bool:
        usual = (self.members[1] + 1) / (self.members.sum() + 2)
        return bool(self.predict_proba_one(x)[True] > usual)

    def forget_one(self, x: Record, y: bool) -> None:
        """Take back an example, if it is still in the window. The weights keep its small step."""
        slot = _find(self._rows, self._labels, self._encoder.row(x), int(y))
        if slot != _EMPTY:
            _evict(self._profile, self._rows, self._labels, slot)

    def shares_one(self, x: Record) -> dict[str, float]:
        """Each feature's exact term in the log-odds of ``True``; the rest is the same for all."""
        matches = self._profile.matches(np.frombuffer(self._encoder.row(x))[None])[0]
        shares = self._beliefs[0, 1:] * (matches[1] - matches[0])
        return dict(zip(self.features, shares.tolist(), strict=True))

    def snapshot(self) -> Tree:
        return {
            "features": list(self.features),
            "profile": self._profile.resized()._asdict(),
            "beliefs": self._beliefs.copy(),
            "rows": self._rows[: self._learnt].copy(),
            "labels": self._labels[: self._learnt].copy(),
            "learnt": self._learnt,
        }

    def restore(self, snapshot: Tree) -> None:
        """If the window is now of another length, the newest examples that fit are kept."""
        self._profile = Profile(**{name: a.copy() for name, a in snapshot["profile"].items()})
        self._beliefs, self._learnt = snapshot["beliefs"].copy(), snapshot["learnt"]
        self._name(snapshot["features"])
        rows, labels = snapshot["rows"].copy(), snapshot["labels"].copy()
        ages = np.arange(self._learnt - len(labels), self._learnt)
        slots = ages % max(len(labels), 1)
        for slot in slots[: -self.window]:
            _evict(self._profile, rows, labels, slot)
        kept = slots[-self.window :]
        if len(kept) < self.window:
            self._learnt = len(kept)
        places = np.arange(self._learnt - len(kept), self._learnt) % self.window
        self._rows = np.full((self.window, len(self.features)), np.nan)
        self._labels = np.full(self.window, _EMPTY)
        self._rows[places], self._labels[places] = rows[kept], labels[kept]

    def _name(self, features: Sequence[str]) -> None:
        self._encoder = Encoder(features)
        self._known = frozenset(features)
        self._terms = np.empty(len(features) + 1)
        self._seen_bytes = 8 * (2 * len(features) + 1)
        """Features are only ever added, so a row that was seen at this length is still whole."""
        self._spare_levels = 0

    def _admit(self, record: Record) -> None:
        room = max(MAX_FEATURES - len(self.features), 0)
        # Sorted, so that the order of a record's fields cannot change the order of a sum.
        if new := room and sorted(record.keys() - self._known, key=str)[:room]:
            categorical = [name in (self.categorical or ()) for name in new]
            self._profile = self._profile.resized(new_categorical=categorical)
            fresh = np.tile([[_FIRST_WEIGHT], [_FIRST_PRECISION]], len(new))
            self._beliefs = np.hstack([self._beliefs, fresh])
            self._rows = np.hstack([self._rows, np.full((self.window, len(new)), np.nan)])
            self._name([*self.features, *new])

    def _make_room(self) -> None:
        used = self._profile.most_levels
        if self._profile.levels.shape[1] < used + 64:
            self._profile = self._profile.resized(spare=used // 4 + 128)
        self._spare_levels = self._profile.levels.shape[1] - used


@kernel
def _fill_terms(profile: Profile, row: Floats, terms: Floats) -> None:
    """What the coefficients multiply: 1, then each feature's difference in matches."""
    fractions, terms[0] = np.empty((2, len(row))), 1
    match(profile, row, fractions)
    for feature in range(len(row)):
        terms[feature + 1] = fractions[1, feature] - fractions[0, feature]


@in_place_kernel
def _logistic(members: Ints, beliefs: Floats, terms: Floats) -> float:
    log_odds = 0.0
    for term in range(len(terms)):
        log_odds += beliefs[0, term] * terms[term]
    return 1 / (1 + np.exp(-log_odds) * (members[0] + 1) / (members[1] + 1))


@kernel
def _chance(
    levels: Floats,
    below: Ints,
    summary: Floats,
    members: Ints,
    beliefs: Floats,
    packed: bytes,
    terms: Floats,
) -> float:
    # Here and in `_learn` the profile comes in parts: passing it whole takes a quarter longer.
    _fill_terms(Profile(levels, below, summary, members), np.frombuffer(packed, np.float64), terms)
    return _logistic(members, beliefs, terms)


@kernel
def _learn(
    levels: Floats,
    below: Ints,
    summary: Floats,
    members: Ints,
    beliefs: Floats,
    rows: Floats,
    labels: Ints,
    slot: int,
    packed: bytes,
    label: int,
    seen: bytes,
) -> None:
    profile, row = Profile(levels, below, summary, members), np.frombuffer(packed, np.float64)
    if min(members[0], members[1]) >= WARM_UP:
        terms = np.zeros(len(row) + 1)
        for term, value in enumerate(np.frombuffer(seen, np.float64)[: len(terms)]):
            terms[term] = value
        if not len(seen):
            _fill_terms(profile, row, terms)
        chance = _logistic(members, beliefs, terms)
        curvature, damping = chance * (1 - chance), 1.0
        for term in range(len(terms)):
            damping += curvature * terms[term] ** 2 / beliefs[1, term]
        for term in range(len(terms)):
            mean, precision = beliefs[0, term], beliefs[1, term]
            mean += terms[term] * (label - chance) / (precision * damping)
            beliefs[0, term] = max(mean, 0.0) if term else mean
            # Certainty fades as the window turns over, so the weights can follow a change.
            fading = (precision - _FIRST_PRECISION) / len(labels)
            beliefs[1, term] = precision - fading + curvature * terms[term] ** 2
    _evict(profile, rows, labels, slot)
    for feature in range(len(row)):
        rows[slot, feature] = row[feature]
    labels[slot] = label
    count(profile, rows[slot], label, 1)


@in_place_kernel
def _evict(profile: Profile, rows: Floats, labels: Ints, slot: int) -> None:
    if labels[slot] != _EMPTY:
        count(profile, rows[slot], labels[slot], -1)
        labels[slot] = _EMPTY


@kernel
def _find(rows: Floats, labels: Ints, packed: bytes, label: int) -> int:
    row = np.frombuffer(packed, np.float64)
    for slot in range(len(labels)):
        same = labels[slot] == label
        for feature in range(len(row) if same else 0):
            kept, wanted = rows[slot, feature], row[feature]
            if kept != wanted and not (np.isnan(kept) and np.isnan(wanted)):
                same = False
                break
        if same:
            return slot
    return _EMPTY
