"""Fitting weights, cut-off and calibration, all on scores of rows held out of the profile."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import optimize, special

from foreshock.arrays import Flags, Floats, Ints
from foreshock.errors import InputError
from foreshock.models.nac.folds import balanced_folds
from foreshock.models.nac.model import AssociativeModel
from foreshock.models.nac.profile import Profile
from foreshock.models.nac.search import SEARCHES, Fitness

_BLOCK = 2048
"""Rows judged at once: their margins for a whole population stay in the processor's cache."""


@dataclass(frozen=True)
class FitSettings:
    search: Literal["evolution", "genetic", "bat", "none"] = "evolution"
    cut_off: Literal["learnt", "none"] = "learnt"
    evaluations: int = 10_000
    population: int = 50
    restarts: int = 1
    folds: int = 5

    def __post_init__(self) -> None:
        if self.search not in (*SEARCHES, "none"):
            raise InputError(f"search is one of {', '.join(SEARCHES)} or none, not {self.search!r}")
        if self.cut_off not in ("learnt", "none"):
            raise InputError(f"cut_off is learnt or none, not {self.cut_off!r}")
        for name, least in ("population", 4), ("evaluations", 1), ("restarts", 1), ("folds", 2):
            if getattr(self, name) < least:
                raise InputError(f"{name} must be at least {least}")


def fit(
    rows: Floats,
    labels: Ints,
    categorical: Flags,
    fitting: FitSettings,
    random: np.random.Generator,
) -> AssociativeModel:
    """Labels count from 0, and each has at least one row."""
    classes = int(labels.max()) + 1
    profile = Profile.of(rows, labels, classes, categorical)
    fold_of = balanced_folds(rows, labels, profile.tolerances, fitting.folds, random)
    matches = np.empty((len(rows), classes, rows.shape[1]))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        others = Profile.of(rows[~held], labels[~held], classes, categorical)
        matches[held] = others.matches(rows[held])

    importance = 1 / (classes * profile.members[labels])
    weights = np.ones(rows.shape[1])
    if fitting.search != "none":
        # Centred, each class's score has the same mean, so the search judges weights at a
        # cut-off between the classes instead of spending them on moving it there.
        centre = np.tensordot(importance, matches, 1) if fitting.cut_off == "learnt" else 0
        fitness = _balanced_accuracy(matches - centre, labels, importance)
        generations = max(fitting.evaluations // fitting.population - 1, 0)
        starts = random.random((fitting.restarts, fitting.population, len(weights)))
        found = np.array(
            [SEARCHES[fitting.search](fitness, s, generations, random) for s in starts]
        )
        weights = found[fitness(found).argmax()]

    slope, intercepts = _calibrate(matches @ weights, labels)
    # Balanced accuracy is highest when a class is chosen for being likelier than usual.
    handicaps = (intercepts - np.log(profile.members)) / slope
    if fitting.cut_off == "none":
        handicaps[:] = 0
    return AssociativeModel(profile, weights, slope, intercepts, handicaps)


def _balanced_accuracy(matches: Floats, labels: Ints, importance: Floats) -> Fitness:
    """Matches do not depend on the weights, so a population's scores are one matrix product."""
    rows, classes = np.arange(len(labels)), matches.shape[1]
    rivals = (labels + np.arange(1, classes)[:, None]) % classes
    leads = (matches[rows, labels] - matches[rows, rivals]).astype(np.float32)
    # A tie goes to the first class.
    needed = np.where(labels < rivals, -1e-30, 0).astype(np.float32)[..., None]
    credit = importance.astype(np.float32)

    def fitness(candidates: Floats) -> Floats:
        weights = candidates.T.astype(np.float32, order="C")
        merits = np.zeros(len(candidates))
        for start in range(0, len(labels), _BLOCK):
            block = slice(start, start + _BLOCK)
            right = (leads[:, block] @ weights > needed[:, block]).all(axis=0)
            merits += credit[block] @ right.astype(np.float32)
        return merits

    return fitness


def _calibrate(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """One positive slope and an intercept for each class, by Platt's method."""
    members = np.bincount(labels)
    scores = scores - scores.mean(axis=1, keepdims=True)
    unit = float(scores.std()) or 1.0
    # Platt's softened targets keep the slope finite when the classes separate.
    doubt = 1 / (members[labels, None] + 2)
    targets = np.where(np.eye(len(members), dtype=bool)[labels], 1 - doubt, 0)
    targets += (targets == 0) * doubt / (len(members) - 1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_chances = special.log_softmax(parameters[0] * scores / unit + parameters[1:], axis=1)
        errors = np.exp(log_chances) - targets
        gradient = np.append((errors * scores).sum() / unit, errors.sum(axis=0))
        return -(targets * log_chances).sum() / len(labels), gradient / len(labels)

    start = np.append(1.0, np.log(members))
    bounds = [(1e-6, None)] + [(None, None)] * len(members)
    best = optimize.minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return best[0] / unit, best[1:]
