"""What a fuzzy network's recipe can say. docs/training.md explains each setting."""

from datetime import date
from typing import Annotated, Any, Literal

import msgspec

from foreshock.errors import InputError
from foreshock.evaluation.dataset import MIN_ROWS
from foreshock.evaluation.labelled import Label, Layout
from foreshock.evaluation.settings import EvaluationSettings, Protocol
from foreshock.models.features import Feature
from foreshock.models.fuzzy import Shape
from foreshock.models.fuzzy_network import Levels, Online
from foreshock.models.network import Meaning
from foreshock.models.tasks import Task
from foreshock.sections import Section
from foreshock.training.markets import InputHistory
from foreshock.training.selection import Criterion

_Rows = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Select(Section, frozen=True):
    by: Criterion = "mutual_information"
    keep: Annotated[int, msgspec.Meta(ge=1)] = 4


class NodeSettings(Section, frozen=True):
    """One node's states. Under ``[sets]``, those of every node that says no different."""

    place: Literal["quantiles", "c_means"] = "quantiles"
    shape: Literal["triangle", "trapezoid", "gaussian"] = "triangle"
    count: Annotated[int, msgspec.Meta(ge=2, le=25)] = 3
    edge: Annotated[float, msgspec.Meta(ge=0, lt=0.5)] = 0.05
    """The quantile of the lowest peak; the highest mirrors it."""
    peaks: list[float] | None = None
    sets: dict[str, Shape] | None = None
    hidden: bool = False
    effect: Literal["raises", "lowers"] | None = None
    """What a higher value of this parent of the target is known to do, whatever a sample says."""
    curved: bool = False
    """Gives the logistic prior a squared term in this node."""
    prior: list[Any] | None = None
    """An expert's table: nested by parent, in the order of the arcs, then by state."""


class Structure(Section, frozen=True):
    learn: (
        Literal["given", "parents", "naive", "tan", "chow_liu", "hill_climbing", "tabu", "miic"]
        | None
    ) = None
    arcs: list[tuple[str, str]] = []
    forbidden: list[tuple[str, str]] = []
    max_parents: Annotated[int, msgspec.Meta(ge=1, le=10)] = 3
    persistent: str | None = None


class Tables(Section, frozen=True):
    estimator: Literal[
        "bayesian", "maximum_likelihood", "em", "fuzzy_conditional", "discriminative"
    ] = "bayesian"
    prior: Literal["base_rate", "uniform", "logistic"] = "base_rate"
    prior_rows: _Rows = 10
    """The weight of the prior, in each row of the target's table or of an expert's."""
    smoothing_rows: _Rows = 5
    """The weight of a node's own frequencies in each row of any other table."""
    rounds: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 30


class Recipe(Section, frozen=True):
    description: str = ""
    limits: list[str] = []
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    start: date | None = None
    end: date | None = None

    label: str | None = None
    positive: Label | None = None
    table: Layout = Layout()
    log: list[str] = []
    """The table's columns that the network reads as logarithms."""

    inputs: dict[str, InputHistory] = {}
    features: dict[str, Feature] = {}
    task: Task | None = None

    target: str | None = None
    missing: Literal["unobserved", "drop", "mean", "forward_fill"] = "unobserved"
    most_rows: Annotated[int, msgspec.Meta(ge=MIN_ROWS)] | None = None
    """A fit thins its rows evenly to this many."""
    select: Select | None = None
    sets: dict[str, Any] = {}
    nodes: dict[str, dict[str, Any]] = {}
    structure: Structure = Structure()
    tables: Tables = Tables()
    meaning: Meaning | None = None
    defuzzify: Literal["mean", "median"] = "mean"
    online: Online | None = None
    alert: Levels | None = None

    protocol: Protocol | None = None
    judging: EvaluationSettings = EvaluationSettings()

    def __post_init__(self) -> None:
        if (self.label is None) == (self.task is None):
            raise InputError(
                "say what to forecast with either a label (--label COLUMN) or a [task]"
            )
        if bool(self.task) != bool(self.features):
            raise InputError("[task] and [features] go together; a label's table is used as it is")
        if self.task and self.log:
            raise InputError("`log` lists a table's columns; give a feature log = true instead")
        if self.target_name in self.features:
            raise InputError(f"{self.target_name!r} names both the target and a feature")
        if self.online and (self.task is None or self.structure.persistent):
            raise InputError("[online] needs a [task], and a network with no persistent node")
        if self.most_rows and self.structure.persistent:
            raise InputError("a persistent node learns from consecutive rows; remove most_rows")
        for name in (self.target_name, *self.nodes):
            self.node(name)

    @property
    def target_name(self) -> str:
        return self.target or self.label or "outcome"

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.nodes if self.node(name).hidden]

    def node(self, name: str) -> NodeSettings:
        try:
            return msgspec.convert(self.sets | self.nodes.get(name, {}), NodeSettings)
        except msgspec.ValidationError as error:
            raise InputError(
                f"[sets] or [nodes.{name}]: {str(error).replace('`$.', '`')}"
            ) from None
