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
from foreshock.errors import InputError
from foreshock.models.nac.encoding import MAX_FEATURES
from foreshock.models.nac.online import Record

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


class RiverClassifier:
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

    def knows_any(self, x: Record) -> bool:
        return bool(self._present(x))

    def learn_one(self, x: Record, y: bool, *, seen: bytes = b"") -> None:
        new = sorted(name for name in x.keys() - self.features if _is_usable(x[name]))
        self.features.update(new[: MAX_FEATURES - len(self.features)])
        self._examples.append((x := self._present(x), y))
        self.members[int(y)] += 1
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
        self.features: set[str] = set()
        self.members = np.zeros(2, np.int64)
        for x, y in examples:
            self.learn_one(x, y)

    def _log_odds(self, x: Record) -> float:
        chance = min(max(self.score_one(x)[0], 1e-9), 1 - 1e-9)
        return math.log(chance / (1 - chance))

    def _present(self, record: Record) -> dict[Any, Any]:
        present = {}
        for name in sorted(self.features.intersection(record)):
            if not _is_usable(value := record[name]):
                continue
            if isinstance(value, str):
                present[name] = value[:_LONGEST_TEXT].casefold()
            else:
                present[name] = str(float(value)) if name in self._categorical else value
        return present


def _is_usable(value: Any) -> bool:
    return value not in (None, "") and (isinstance(value, str) or abs(value) <= _LARGEST_NUMBER)
