"""What a page says to the person whom it wakes."""

import pytest

from foreshock.alerts.wording import description
from tests.risks.shock.markets import after_calm, calm, closes, daily, pages, run


def test_a_page_gives_its_reasons_in_sigmas_and_names_no_model():
    [page] = pages(after_calm(-0.05))
    assert "One sigma is 1.00% a day, and it pages at 3.9." in description(page)
    assert (page.drivers, page.model_version) == ([], "")


@pytest.mark.parametrize(
    ("key", "move", "is_named"), [("A", -0.3, True), ("A", -0.05, False), ("USDTRY", -0.3, False)]
)
def test_a_split_is_suggested_only_where_it_could_be_one(key, move, is_named):
    [page] = pages(after_calm(move, key=key))
    assert ("split" in description(page) + page.runbook) == is_named


@pytest.mark.parametrize(
    ("history", "shock", "words"),
    [
        ([5.31, 5.32], 5.62, "risen 30 bp"),
        ([5.31, 5.32], 5.62, "One sigma is 2.5 bp"),
        ([0.0531, 0.0532], 0.0562, "risen 0.003 "),
        ([60, 61], 81, "risen 20 "),
        ([8.0, 8.1], 20.1, "risen 1,200 bp"),
    ],
)
def test_only_a_rate_in_per_cent_moves_by_basis_points(history, shock, words):
    [page] = pages(run(rates=daily({"BILL": [*history * 16, shock]})))
    assert words in page.summary + description(page)


def test_the_end_of_a_page_for_a_bad_tick_says_so():
    desk = run(prices=daily({"A": [*closes(calm()), 5, 101]}))
    page, end = [one.summary for one in desk.alerts if one.rule == "Shock"]
    assert "unconfirmed" in page
    assert end == "Shock: A's 5 was a bad tick, and it is at 101"
