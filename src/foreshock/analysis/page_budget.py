"""A setting of ``pages_a_year`` for the ``shock`` monitor, proved by replaying the files with it.

Which shocks page depends on what was spent on earlier ones, so no table of scores can tell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from foreshock.analysis.shocks import Pages, ShockTest, judge_shocks
from foreshock.analysis.tapes import Tape
from foreshock.engine import Alert
from foreshock.files import Timeline
from foreshock.replays import engine_for, outcomes
from foreshock.replays.inputs import read_inputs
from foreshock.risks.shock import Shock
from foreshock.times import DAY

_MOST_REPLAYS = 3
_MARGIN = 0.9
_LARGEST_SETTING = 100_000


@dataclass(frozen=True)
class ProposedBudget:
    pages_a_year: float
    """The setting."""
    pages: int
    """From the rule ``Shock``, over all keys, when the files were replayed with it."""
    years: float
    tests: Sequence[ShockTest]


def propose_budget(
    folder: Path, groups: Sequence[Sequence[Tape]], series: set[str], pages_a_year: float
) -> ProposedBudget:
    """The setting asked for, or a lower one if that overspends. It may overspend still."""
    desk, sources, reading = read_inputs(folder)
    with Timeline(sources, reading) as timeline:
        first = min(one.first_time for one in timeline.inputs)
        years = max(max(one.last_time for one in timeline.inputs) - first, DAY) / (365 * DAY)

        def tried(setting: float) -> ProposedBudget:
            settings = desk.monitors.get(Shock.name, {}) | {"pages_a_year": setting}
            changed = replace(desk, monitors=desk.monitors | {Shock.name: settings})
            engine = engine_for(changed, timeline, every_step=False)
            sent: list[Alert] = [
                alert for one in outcomes(engine, timeline) for alert in one.alerts if alert.is_page
            ]
            tests = [judge_shocks(tapes, Pages(sent, series), ()) for tapes in groups]
            count = sum((one.monitor, one.rule) == (Shock.name, "Shock") for one in sent)
            return ProposedBudget(setting, count, years, tests)

        proposal = tried(min(max(pages_a_year, 1), _LARGEST_SETTING))
        for _ in range(_MOST_REPLAYS - 1):
            if proposal.pages <= pages_a_year * years or proposal.pages_a_year == 1:
                break
            lower = _MARGIN * proposal.pages_a_year * pages_a_year * years / proposal.pages
            proposal = tried(max(float(f"{lower:.2g}"), 1))
    return proposal
