"""Faults in the desk itself, which would otherwise pass for calm."""

import msgspec
import numpy as np

from foreshock.archive import Tree
from foreshock.monitors import (
    LIVE,
    Diagnostic,
    Duration,
    Explanation,
    Input,
    Monitor,
    Output,
    Reading,
    Rule,
    Runbook,
    View,
)
from foreshock.times import DAY

_NOTES = 5


class _State(msgspec.Struct):
    faults: list[Diagnostic] = []
    unmatched: list[Diagnostic] = []
    stuck: list[Diagnostic] = []
    searched: tuple[int, int] = (0, 0)
    """The day and the number of keys when names were last looked up."""


class DeskHealth(Monitor):
    """Flags for each table of the desk file that is at fault, such as ``rules.CoreLimit``.

    A limit is a rule of the desk file that is on portfolios or books, or that names its keys.
    """

    name = "desk_health"
    scope = "feed"
    reads = ("*",)
    inputs = (Input("faults"),)
    outputs = (
        Output("unjudged", "A limit is on a figure that is unknown", "flag"),
        Output("unmatched", "A name in the desk file matches nothing", "flag"),
        Output("failed", "The monitor raised an error, now or in the last hour", "flag"),
        Output("stuck", "A page cannot resolve, because its score is unknown", "flag"),
    )
    rules = (
        Rule(
            name="LimitNotJudged",
            metric="unjudged",
            above=0.5,
            route="data",
            summary="A limit cannot be judged",
            runbook=Runbook(
                what_happened="The figure that a limit watches is unknown.",
                why_it_matters="The limit may be broken now, and nothing else would say so.",
                how_to_investigate="The notes name the figure and its keys. Open it on the desk "
                "page: it is stale if an input has stopped, and warming if history is short.",
                what_to_do="Tell the desk that the limit is off, then restore the input or send "
                "the history that it lacks.",
            ),
        ),
        Rule(
            name="NameMatchesNothing",
            metric="unmatched",
            above=0.5,
            route="data",
            summary="A name in the desk file matches nothing",
            runbook=Runbook(
                what_happened="A rule, scenario or setting names a key that the desk has not seen.",
                why_it_matters="A limit under that name never fires, and a setting has no effect.",
                how_to_investigate="The notes give the name and the nearest one that exists. "
                "Letter case counts.",
                what_to_do="Correct the desk file and restart, or start the feed that has the key.",
            ),
        ),
        Rule(
            name="MonitorFailed",
            metric="failed",
            above=0.5,
            severity="critical",
            route="data",
            summary="A monitor has failed",
            runbook=Runbook(
                what_happened="A monitor raised an error. The others go on.",
                why_it_matters="Its scores are unknown, and its rules cannot fire or resolve. "
                "It is tried again at every change of its inputs, but the claims and commands of "
                "a failed step do not reach it again.",
                how_to_investigate="The notes give the error, and the worker's log its traceback. "
                "`foreshock replay-log` repeats it. Look at the events of that moment.",
                what_to_do="Tell the desk which alerts are off. Correct the event that set it off, "
                "and report the traceback to the monitor's authors.",
            ),
        ),
        Rule(
            name="AlertStuck",
            metric="stuck",
            above=0.5,
            hold=Duration(4 * DAY),
            route="data",
            summary="An alert cannot resolve",
            runbook=Runbook(
                what_happened="An alert is firing, and its score has been unknown for four days.",
                why_it_matters="Nobody knows if it still holds, and it hides the next one: a key "
                "that is firing does not page again.",
                how_to_investigate="The notes name its keys. Open one on the desk page: it is "
                "stale if an input has stopped, and warming if history is short.",
                what_to_do="Restore the input. If it is gone for good, end the alert with "
                "`foreshock retire KEY`.",
            ),
        ),
    )

    def __init__(self, settings: Monitor.Settings) -> None:
        super().__init__(settings)
        self._state = _State()

    def step(self, view: View) -> Reading | None:
        state, before = self._state, self._flags()
        # Looking up every name is dear, so it waits for something that could change the answer.
        searched = view.day, sum(len(board.table) for board in view.scores.values())
        if searched != state.searched or view.afresh or view.positions:
            state.unmatched, state.searched = view.diagnosis.unmatched(), searched
        state.faults, state.stuck = view.diagnosis.faults(), view.diagnosis.stuck()
        if (now := self._flags()) == before:
            return None
        changed = sorted({subject for subject, _ in before ^ now})
        values = [[(key, output.name) in now for output in self.outputs] for key in changed]
        return Reading(changed, np.array(values, np.float64), LIVE)

    def explain(self, view: View, key: str, metric: str) -> Explanation:
        notes = [str(one) for flag, one in self._found() if (one.subject, flag) == (key, metric)]
        return Explanation(notes=notes[:_NOTES])

    def _flags(self) -> set[tuple[str, str]]:
        return {(one.subject, flag) for flag, one in self._found()}

    def _found(self) -> list[tuple[str, Diagnostic]]:
        state = self._state
        found: list[tuple[str, Diagnostic]] = [("stuck", one) for one in state.stuck]
        return found + [(one.kind, one) for one in state.faults + state.unmatched]

    def snapshot(self) -> Tree:
        return msgspec.to_builtins(self._state)

    def restore(self, snapshot: Tree) -> None:
        self._state = msgspec.convert(snapshot, _State)
