"""The classifier as a scikit-learn estimator."""

from collections.abc import Collection
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foreshock.arrays import Floats, Ints
from foreshock.errors import InputError
from foreshock.models.nac.encoding import Encoder
from foreshock.models.nac.fitting import balanced_accuracy, calibrate, held_out_matches
from foreshock.models.nac.folds import balanced_folds
from foreshock.models.nac.model import AssociativeModel
from foreshock.models.nac.online import OnlineNAC
from foreshock.models.nac.profile import Profile
from foreshock.models.nac.search import SEARCHES


class NaiveAssociativeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies tables of numbers, texts and missing values as they are, with no preparation.

    ``search`` is how weights are learnt: ``"evolution"``, ``"genetic"``, ``"bat"`` or ``"none"``.
    Each of ``restarts`` runs makes ``evaluations`` judgements of balanced accuracy over ``folds``
    folds of the training rows. With ``cut_off="learnt"`` a class is predicted when it is likelier
    than usual, so `predict` finds rare classes that the highest probability would not. With both
    ``"none"`` this is the plain classifier. ``categorical`` lists, by name or position, the columns
    whose numbers are mere names.

    >>> claims = pd.DataFrame({"age": [19, 22, None, 48, 55, 61], "area": list("uuurru")})
    >>> model = NaiveAssociativeClassifier(random_state=0).fit(claims, [1, 1, 1, 0, 0, 0])
    >>> model.predict(pd.DataFrame({"age": [20, 58], "area": ["u", "r"]}))
    array([1, 0])
    """

    def __init__(
        self,
        search: Literal["evolution", "genetic", "bat", "none"] = "evolution",
        *,
        cut_off: Literal["learnt", "none"] = "learnt",
        categorical: Collection[str | int] = (),
        evaluations: int = 10_000,
        population: int = 50,
        restarts: int = 1,
        folds: int = 5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.search = search
        self.cut_off = cut_off
        self.categorical = categorical
        self.evaluations = evaluations
        self.population = population
        self.restarts = restarts
        self.folds = folds
        self.random_state = random_state

    def fit(self, X: ArrayLike | pd.DataFrame, y: ArrayLike) -> Self:
        self._check_parameters()
        table, y = validate_data(self, _cells(X), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"every row is of one class, {self.classes_[0]}; learning needs at least two"
            )
        names = list(getattr(self, "feature_names_in_", []))
        categorical = np.zeros(table.shape[1], bool)
        for column in self.categorical:
            if column not in (*names, *range(len(categorical))):
                raise InputError(f"categorical names {column!r}, which is not a column")
            categorical[names.index(column) if isinstance(column, str) else column] = True
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        rows = _encode(table)
        profile = Profile.of(rows, labels, len(self.classes_), categorical)
        fold_of = balanced_folds(rows, labels, profile.tolerances, self.folds, random)
        matches = held_out_matches(rows, labels, categorical, fold_of)
        self.weights_ = self._search_weights(matches, labels, random)
        slope, intercepts = calibrate(matches @ self.weights_, labels)
        # Balanced accuracy is highest when a class is chosen for being likelier than usual.
        handicaps = (intercepts - np.log(profile.members)) / slope
        if self.cut_off == "none":
            handicaps[:] = 0
        self.model_ = AssociativeModel(profile, self.weights_, slope, intercepts, handicaps)
        return self

    def decision_function(self, X: ArrayLike | pd.DataFrame) -> Floats:
        """Each class's score less its cut-off; for two classes, the second's less the first's."""
        return _contrast(self._terms(X).sum(axis=2) + self.model_.handicaps)

    def predict(self, X: ArrayLike | pd.DataFrame) -> NDArray[Any]:
        decisions = self.decision_function(X)
        return self.classes_[
            decisions.argmax(axis=1) if decisions.ndim > 1 else 1 * (decisions > 0)
        ]

    def predict_proba(self, X: ArrayLike | pd.DataFrame) -> Floats:
        scores = self._terms(X).sum(axis=2)
        return special.softmax(self.model_.slope * scores + self.model_.intercepts, axis=1)

    def shares(self, X: ArrayLike | pd.DataFrame) -> Floats:
        """Each feature's exact term in `decision_function`, along a last axis."""
        return _contrast(self._terms(X))

    def to_online(self, window: int = 10_000) -> OnlineNAC:
        """A river classifier that starts from this one. ``True`` is the second of two classes."""
        check_is_fitted(self)
        online = OnlineNAC(window)
        names: Any = getattr(self, "feature_names_in_", range(self.n_features_in_))
        online.start_from(self.model_, list(names))
        return online

    def _check_parameters(self) -> None:
        if self.search not in (*SEARCHES, "none"):
            raise InputError(f"search is one of {', '.join(SEARCHES)} or none, not {self.search!r}")
        if self.cut_off not in ("learnt", "none"):
            raise InputError(f"cut_off is learnt or none, not {self.cut_off!r}")
        for name, least in ("population", 4), ("evaluations", 1), ("restarts", 1), ("folds", 2):
            if getattr(self, name) < least:
                raise InputError(f"{name} must be at least {least}")

    def _search_weights(self, matches: Floats, labels: Ints, random: np.random.Generator) -> Floats:
        if self.search == "none":
            return np.ones(self.n_features_in_)
        fitness = balanced_accuracy(matches, labels, centred=self.cut_off == "learnt")
        generations = max(self.evaluations // self.population - 1, 0)
        starts = random.random((self.restarts, self.population, self.n_features_in_))
        found = np.array([SEARCHES[self.search](fitness, s, generations, random) for s in starts])
        return found[fitness(found).argmax()]

    def _terms(self, X: ArrayLike | pd.DataFrame) -> Floats:
        """``[row, class, feature]``: what sums over features to the class's score."""
        check_is_fitted(self)
        table = validate_data(self, _cells(X), reset=False, dtype=None, ensure_all_finite=False)
        return self.model_.profile.matches(_encode(table)) * self.weights_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _cells(table: Any) -> Any:
    """Left to numpy, a list that mixes numbers and texts would become all text."""
    if isinstance(table, pd.DataFrame) and table.shape[1] > table.select_dtypes("number").shape[1]:
        return table.astype(object)
    return np.array(table, object) if isinstance(table, list) else table


def _encode(table: NDArray[Any]) -> Floats:
    if table.dtype.kind in "biuf":
        return table.astype(np.float64)
    encoder, cells = Encoder([]), table.astype(object)
    cells[pd.isna(table)] = None
    return np.column_stack([encoder.column(column) for column in cells.T])


def _contrast(by_class: Floats) -> Floats:
    return by_class[:, 1] - by_class[:, 0] if by_class.shape[1] == 2 else by_class
