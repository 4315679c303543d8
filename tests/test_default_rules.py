"""No default rule pages on a forecast that has not earned it, by docs/default-rules.md."""

from dataclasses import replace

import pytest

from benchmarks.default_rules import PAGE, Row, default_severities, faults, read_table, with_rows

GOOD = Row(rule="Likely", forecasts=True, pages=1.5, hit_rate=0.3, chance=0.1, baseline=0.2)


def table_of(rows, **severities):
    return read_table(with_rows(PAGE.read_text(), rows, severities))


def test_the_table_bears_out_every_default_rule():
    found = list(faults(read_table(PAGE.read_text()), default_severities()))
    assert found == [], "measure again with `python -m benchmarks.default_rules GROUP`"


@pytest.mark.parametrize(
    "worse", [{"chance": 0.3}, {"baseline": 0.4}, {"baseline": None}, {"hit_rate": None}]
)
def test_a_forecast_that_pages_must_beat_chance_and_its_baseline(worse):
    def found(row, severity):
        return list(faults(table_of([row], Likely=severity), {"Likely": severity}))

    row = replace(GOOD, **worse)
    assert found(row, "warning") == ["Likely pages without having beaten chance and its baseline"]
    assert not found(GOOD, "warning")
    assert not found(row, "info")
    assert not found(replace(row, forecasts=False), "critical")


def test_a_new_rule_a_changed_severity_and_an_ended_rule_are_found():
    table = table_of([GOOD, replace(GOOD, rule="Ended")], Likely="info", Ended="info")
    assert sorted(faults(table, {"Likely": "warning", "New": "info"})) == [
        "Ended is no default rule",
        "Likely is warning, and info in the table",
        "New has no row",
    ]


def test_renewing_one_row_keeps_the_others_and_the_text():
    page, severities = PAGE.read_text(), default_severities()
    renewed = with_rows(page, [GOOD], severities | {"Likely": "info"})
    assert read_table(renewed)["Likely"]["Pages a year"] == "1.5 per key-year"
    assert with_rows(renewed, [], severities) == with_rows(page, [], severities)
    assert renewed.startswith(page[: page.index("| Rule |")])
