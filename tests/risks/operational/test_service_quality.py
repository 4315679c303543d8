import pytest

from foreshock.feeds.events import Indicator
from foreshock.times import end_of_day
from tests.desks import start


def audit(day, errors, cases, period=None):
    figures = {"audit_errors": errors, "audit_cases": cases}
    return [
        Indicator("portal", series, period or f"audit-{day}", end_of_day(day), float(value))
        for series, value in figures.items()
    ]


def latest(run, metric):
    return run.values("service_quality", "portal", metric)[-1]


@pytest.fixture
def run():
    return start(only=["service_quality"])


def test_the_example_of_the_paper(run):
    run.feed(indicators=audit(1, 2, 10))
    found = [latest(run, f"chance_{grade}") for grade in ("good", "acceptable", "unacceptable")]
    assert found == pytest.approx([0.927415, 0.072373, 0.000212], abs=5e-7)


def test_half_an_audit_is_unknown_and_a_revision_replaces(run):
    run.feed(indicators=audit(1, 9, 10, "first")[:1])
    assert latest(run, "error_rate") is None
    run.feed(indicators=audit(2, 9, 10, "first")).feed(indicators=audit(3, 2, 10, "first"))
    assert latest(run, "error_rate") == pytest.approx(2.5 / 11)


def test_an_audit_a_half_life_older_counts_half(run):
    run.feed(indicators=audit(1, 20, 40) + audit(31, 0, 10))
    assert latest(run, "error_rate") == pytest.approx(10.5 / 31)


def test_only_confident_evidence_fires_and_only_a_new_audit_resolves(run):
    run.feed(indicators=audit(1, 6, 10))
    assert run.changes == []
    run.feed(indicators=audit(2, 30, 40)).at(end_of_day(300))
    assert run.changes == [("ServiceErrorsHigh", "portal", "firing")]
    assert run.history("service_quality", "portal", "error_rate")[-1][1:] == (None, "stale")
    run.feed(indicators=audit(301, 5, 40))
    assert run.changes[-1] == ("ServiceErrorsHigh", "portal", "resolved")


def test_an_audit_of_nothing_neither_ages_the_others_nor_refreshes_the_service(run):
    run.feed(indicators=audit(1, 20, 40) + audit(91, 0, 0))
    assert latest(run, "high") < 0.7
    assert run.at(end_of_day(110)).history("service_quality", "portal", "low")[-1][2] == "stale"


def test_half_an_audit_is_named(run):
    run.feed(indicators=audit(1, 9, 10, "March")[:1])
    (found,) = run.engine.monitors["service_quality"].diagnose(run.engine.view)
    assert "portal March" in found.cause


@pytest.mark.parametrize(("errors", "cases"), [(10, 2), (-1, 5), (0, 1e-300), (1e100, 1e100)])
def test_an_impossible_audit_is_left_out_and_reported(run, errors, cases):
    run.feed(indicators=audit(1, 2, 10) + audit(2, errors, cases))
    assert latest(run, "error_rate") == pytest.approx(2.5 / 11)
    assert run.changes == [("AuditImpossible", "portal", "firing")]


def test_a_rule_with_confidence_judges_the_metric_that_it_names():
    rule = 'monitor = "service_quality"\nmetric = "chance_good"\nabove = 0.8\nconfidence = 0.9'
    run = start(f"[rules.Good]\n{rule}", only=["service_quality"]).feed(indicators=audit(1, 2, 10))
    assert run.changes == [("Good", "portal", "firing")]
