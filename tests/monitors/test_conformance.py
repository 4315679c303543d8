"""The checks that every monitor passes, with no exemptions, on one desk that has them all."""

import pytest

from foreshock.conformance import CHECKS, Conformance
from foreshock.engine.discovery import monitor_types
from foreshock.monitors import Runbook
from tests.monitors.full_desk import full_desk, full_events

pytestmark = pytest.mark.parametrize("monitor", sorted(monitor_types()))


@pytest.fixture(scope="module")
def conformance(tmp_path_factory):
    return Conformance(full_desk(tmp_path_factory.mktemp("desk")), full_events())


@pytest.mark.parametrize("check", CHECKS)
def test_it_conforms(conformance, monitor, check):
    getattr(conformance, check)(monitor)


def test_it_and_its_rules_are_documented(conformance, monitor):
    running = conformance.engine.monitors[monitor]
    assert running.__doc__
    for rule in running.rules:
        assert rule.has_level
        assert rule.summary
        assert isinstance(rule.runbook, Runbook)
