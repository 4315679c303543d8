"""What weights, cut-off and calibration are fitted to: scores of rows held out of the profile."""

import numpy as np
from scipy import optimize, special

from foreshock.arrays import Flags, Floats, Ints
from foreshock.models.nac.profile import Profile
from foreshock.models.nac.search import Fitness

_BLOCK = 2048
"""Rows judged at once: their margins for a whole population stay in the processor's cache."""


def held_out_matches(rows: Floats, labels: Ints, categorical: Flags, fold_of: Ints) -> Floats:
    """``[row, class, feature]``: each row's matches among the rows of the other folds."""
    classes = int(labels.max()) + 1
    matches = np.empty((len(rows), classes, rows.shape[1]))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        others = Profile.of(rows[~held], labels[~held], classes, categorical)
        matches[held] = others.matches(rows[held])
    return matches


def balanced_accuracy(matches: Floats, labels: Ints, *, centred: bool) -> Fitness:
    """Matches do not depend on the weights, so a population's scores are one matrix product."""
    rows, classes = np.arange(len(labels)), matches.shape[1]
    importance = 1 / (classes * np.bincount(labels)[labels])
    if centred:
        # Each class's score then has the same mean, so the search judges weights at a cut-off
        # between the classes instead of spending them on moving it there.
        matches = matches - np.tensordot(importance, matches, 1)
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


def calibrate(scores: Floats, labels: Ints) -> tuple[float, Floats]:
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
