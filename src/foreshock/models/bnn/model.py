"""A trained network with all that serving needs to know about it, and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from foreshock.archive import fingerprint, pack, unpack
from foreshock.errors import StoredDataError
from foreshock.models.bnn.curve import Recessions
from foreshock.models.bnn.macro import MacroFeature
from foreshock.models.bnn.posterior import Posterior
from foreshock.models.bnn.scale import KNOTS, Scale
from foreshock.models.features import Feature, ModelInput
from foreshock.models.tasks import Task

SUFFIX = ".bnn"
_KIND, _VERSION = "Bayesian neural network", 1


class Market(msgspec.Struct, frozen=True, tag="market"):
    """A network that reads daily bars and forecasts a task."""

    features: dict[str, Feature]
    inputs: dict[str, ModelInput]
    task: Task


class Banking(msgspec.Struct, frozen=True, tag="banking"):
    """A network that reads a country's annual series and forecasts a banking crisis."""

    features: dict[str, MacroFeature]
    persistence: list[Annotated[float, msgspec.Meta(ge=0, le=1)]]
    """For each feature, the correlation of one year's normal score with the next year's."""
    peers: int
    """The fewest countries in any year of training, over which "others" were averaged."""
    series: dict[str, list[str]]
    """Each series that the features read, and its publishers' names for it."""


class TrainingFacts(msgspec.Struct, frozen=True):
    base_rate: float
    calibrated: bool
    """False after class-balanced training, whose output is a score."""
    row_weight: float
    last_day: int
    """The day of the last training row. Outcomes up to it are already in the posterior."""


@dataclass(frozen=True)
class CrisisModel[Subject: (Market, Banking, Recessions)]:
    subject: Subject
    fitting: TrainingFacts
    posterior: Posterior
    version: str = ""
    """The fingerprint of the file that it was loaded from."""

    def save(self, path: Path) -> None:
        described = msgspec.to_builtins({"subject": self.subject, "fitting": self.fitting})
        tree = described | {"posterior": asdict(self.posterior)}
        path.write_bytes(pack(tree, kind=_KIND, version=_VERSION))

    @classmethod
    def load(cls, path: Path, kind: type[Subject]) -> Self:
        try:
            stored = path.read_bytes()
        except OSError as error:
            raise StoredDataError(f"cannot read the model file {path}: {error.strerror}") from None
        tree = unpack(stored, kind=_KIND, version=_VERSION, source=str(path))
        try:
            subject = msgspec.convert(tree["subject"], kind)
            fitting = msgspec.convert(tree["fitting"], TrainingFacts)
            scale = Scale(**tree["posterior"].pop("scale"))
            posterior = Posterior(scale, **tree["posterior"])
            _check_arrays(posterior, len(subject.features))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            wanted = kind.__name__.lower()
            raise StoredDataError(f"{path} is not a sound {wanted} model: {error}") from None
        return cls(subject, fitting, posterior, fingerprint(stored))


def _check_arrays(posterior: Posterior, inputs: int) -> None:
    """The kernels do not check their indexes, so a file's shapes are checked once, here."""
    units, draws = posterior.biases.shape
    scale = posterior.scale
    expected: list[tuple[NDArray[Any], tuple[int, ...], type]] = [
        (posterior.weights, (units, inputs, draws), np.float32),
        (posterior.biases, (units, draws), np.float32),
        (posterior.outputs, (units, draws), np.float32),
        (posterior.stand_ins, (inputs, draws), np.float32),
        (scale.quantiles, (inputs, len(KNOTS)), np.float64),
        (scale.lowest, (inputs,), np.float64),
        (scale.highest, (inputs,), np.float64),
    ]
    for array, shape, dtype in expected:
        if array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
            raise ValueError(f"expected finite {dtype.__name__} of shape {shape}")
    if min(units, inputs, draws - 1) < 1:
        raise ValueError("it needs at least one unit, one input and two draws")
