"""A fitted classifier, and its stored form."""

from dataclasses import dataclass

from foreshock import archive
from foreshock.arrays import Floats
from foreshock.errors import StoredDataError
from foreshock.models.nac.profile import Profile

_KIND, _VERSION = "associative-classifier", 1


@dataclass(frozen=True)
class AssociativeModel:
    profile: Profile
    weights: Floats
    slope: float
    intercepts: Floats
    """``slope * score + intercept`` is a class's log probability, up to a constant."""
    handicaps: Floats
    """Added to the scores before the highest is chosen: the cut-off, for any number of classes."""


def pack_model(model: AssociativeModel, features: list[str]) -> bytes:
    tree = {**vars(model), "profile": model.profile._asdict(), "features": features}
    return archive.pack(tree, kind=_KIND, version=_VERSION, compress=True)


def unpack_model(stored: bytes, source: str) -> tuple[AssociativeModel, list[str]]:
    """The model and the names of its features."""
    tree = archive.unpack(stored, kind=_KIND, version=_VERSION, source=source)
    try:
        features, profile = tree.pop("features"), Profile(**tree.pop("profile"))
        model = AssociativeModel(profile, **tree)
        sound = profile.is_sound() and len(profile.levels) == len(features) == len(model.weights)
    except KeyError, TypeError, ValueError, AttributeError:
        sound = False
    if not sound:
        raise StoredDataError(f"{source} is damaged: its parts do not fit together")
    return model, features
