"""A river classifier in the place of `OnlineNAC`."""

import importlib
import inspect
import math
from collections.abc import Collection, Mapping
from importlib.metadata import entry_points
from typing import Any

import msgspec
import numpy as np
from river.base import Classifier

from foreshock.archive import Tree
from foreshock.arrays import Ints
from foreshock.errors import InputError
from foreshock.models.nac.online import MAX_FEATURES, Record

ENTRY_POINTS = "foreshock.classifiers"
_LARGEST_NUMBER = 1e30
_LONGEST_TEXT = 200
"""Beyond these, one attribute could overflow a running variance or fill the memory."""


def find_classifier(name: str, parameters: Mapping[str, Any]) -> Any:
    """One of river's, such as ``tree.HoeffdingTreeClassifier``, or an installed entry point.

    Nothing else is imported or called, since settings can also arrive in a command.
    """
    for point in entry_points(group=ENTRY_POINTS, name=name):
        return point.load()(**parameters)
    module, _, member = name.partition(".")
    try:
        kind = getattr(importlib.import_module(f"river.{module}"), member)
    except ImportError, AttributeError:
        kind = None
    if not (isinstance(kind, type) and issubclass(kind, Classifier)):
        raise InputError(
            f"{name!r} is neither a river classifier, such as linear_model.LogisticRegression, "
            f"nor an entry point in the group {ENTRY_POINTS}"
        )
    from river import compose, preprocessing

    if "seed" in inspect.signature(kind).parameters:
        parameters = {"seed": 0, **parameters}
    try:
        classifier = kind(**parameters)
    except TypeError as error:
        raise InputError(f"the parameters do not suit {name}: {error}") from None
    texts = compose.SelectType(str) | compose.FuncTransformer(_indicators)
    numbers = compose.SelectType(int, float) | preprocessing.StandardScaler()
    return (texts + numbers) | classifier


def _indicators(texts: Record) -> dict[str, float]:
    return {f"{name}={text}": 1.0 for name, text in texts.items()}


class PlugIn:
    """River models can be saved only as pickles, so this saves the examples and learns them again.

    At twice ``window`` examples it starts over from the newer half. That bounds its memory, and
    makes a restored model the very same as one that never stopped.
    """

    def __init__(self, blank: Classifier, window: int, categorical: Collection[str] = ()) -> None:
        self._blank, self._window, self._categorical = blank, window, categorical
        # Some classifiers give no probabilities or refuse negative numbers. Find out at start-up.
        try:
            self._relearn([({"number": -size, "text": "a"}, size > 10) for size in range(20)])
            self.score_one({"number": -30, "text": "b"})
        except Exception as error:
            raise InputError(
                f"the classifier fails on a trial of numbers and texts: {error!r}"
            ) from error
        self._relearn([])

    @property
    def members(self) -> Ints:
        return self._members

    def knows_any(self, x: Record) -> bool:
        return bool(self._present(x))

    def beyond_limit(self, names: Collection[str]) -> list[str]:
        is_full = len(self._known) >= MAX_FEATURES
        return [name for name in names if is_full and name not in self._known]

    def learn_one(self, x: Record, y: bool, *, seen: bytes = b"") -> None:
        new = sorted(name for name in x.keys() - self._known if _is_usable(x[name]))
        self._known.update(new[: MAX_FEATURES - len(self._known)])
        self._examples.append((x := self._present(x), y))
        self._members[int(y)] += 1
        self._model.learn_one(x, y)
        if len(self._examples) >= 2 * self._window:
            self._relearn(self._examples[-self._window :])

    def forget_one(self, x: Record, y: bool) -> None:
        """River models cannot unlearn: the old example stays until the window has passed it."""

    def score_one(self, x: Record) -> tuple[float, bytes]:
        return float(self._model.predict_proba_one(self._present(x)).get(True, 0.0)), b""

    def shares_one(self, x: Record) -> dict[str, float]:
        """How much of the log-odds goes when each feature in turn is withheld."""
        whole = self._log_odds(x)
        return {name: whole - self._log_odds({**x, name: None}) for name in sorted(x)}

    def snapshot(self) -> Tree:
        return {"examples": np.frombuffer(msgspec.msgpack.encode(self._examples), np.uint8)}

    def restore(self, snapshot: Tree) -> None:
        self._relearn(msgspec.msgpack.decode(snapshot["examples"].tobytes()))

    def _relearn(self, examples: list[tuple[Record, bool]]) -> None:
        self._model = self._blank.clone()
        self._examples: list[tuple[Record, bool]] = []
        self._known: set[str] = set()
        self._members = np.zeros(2, np.int64)
        for x, y in examples:
            self.learn_one(x, y)

    def _log_odds(self, x: Record) -> float:
        chance = min(max(self.score_one(x)[0], 1e-9), 1 - 1e-9)
        return math.log(chance / (1 - chance))

    def _present(self, record: Record) -> dict[Any, Any]:
        present = {}
        for name in sorted(self._known.intersection(record)):
            if isinstance(value := record[name], str):
                present[name] = value[:_LONGEST_TEXT].casefold()
            elif _is_usable(value):
                present[name] = str(float(value)) if name in self._categorical else value
        return present


def _is_usable(value: Any) -> bool:
    return isinstance(value, str) or (value is not None and abs(value) <= _LARGEST_NUMBER)
