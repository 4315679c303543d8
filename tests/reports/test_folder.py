"""Commands that share a folder lose nothing, and leave nothing stale."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foreshock
from foreshock.errors import InputError
from foreshock.reports.folder import REPLAY, OutputFolder
from foreshock.training.recipes import load_job, run

RUNS = {
    (REPLAY, ""): ["alerts.jsonl", "scores.csv", "report.html", "notices.jsonl"],
    ("evaluate", "a"): ["predictions.csv", "scores.csv", "report.html"],
    ("evaluate", "b"): ["predictions.csv", "report.html", "indicators.csv", "case.csv"],
    ("train", "b"): ["b.fbn", "indicators.csv", "weights.csv"],
}


def write(folder, command, recipe, contents, inputs=()):
    with OutputFolder(folder, command, recipe, inputs) as output:
        for name, text in contents.items():
            (output.draft / name).write_text(text)
        return output.publish()


def held(folder):
    return {file.name: file.read_text("latin-1") for file in folder.glob("[!.]*")}


@given(st.lists(st.tuples(st.sampled_from(list(RUNS)), st.booleans()), min_size=1, max_size=8))
def test_a_folder_holds_exactly_the_latest_results_of_each_run(runs):
    with tempfile.TemporaryDirectory() as name:
        folder, latest = Path(name), {}
        (folder / "report.html").write_text("the user's own")
        for turn, (which, in_full) in enumerate(runs):
            files = RUNS[which] if in_full else RUNS[which][:-1]
            latest[which] = {file: f"{turn} {file}" for file in files}
            written = write(folder, *which, latest[which])
            assert {path.read_text() for path in written} == {*latest[which].values()}
        wanted = ["the user's own", *(text for each in latest.values() for text in each.values())]
        assert sorted(held(folder).values()) == sorted(wanted)
        assert latest.get((REPLAY, ""), {}).items() <= held(folder).items()


def test_another_recipes_results_move_together(tmp_path):
    write(tmp_path, "evaluate", "a", {"report.html": "a", "case.csv": "a"})
    write(tmp_path, "evaluate", "b", {"report.html": "b"})
    assert held(tmp_path) == {
        "report.html": "b",
        "evaluate-a-report.html": "a",
        "evaluate-a-case.csv": "a",
    }


def test_an_input_stays_where_it_is(tmp_path):
    (data := tmp_path / "scores.csv").write_text("data")
    write(tmp_path, "evaluate", "a", {"scores.csv": "new"}, [data])
    assert held(tmp_path) == {"scores.csv": "data", "evaluate-a-scores.csv": "new"}


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match=r"cannot write to the folder .*--out"):
        OutputFolder(tmp_path / "out", REPLAY)


def test_replay_and_evaluate_share_a_folder(tmp_path):
    out, prices = tmp_path / "out", pd.DataFrame({"A": [9, 8]}, pd.date_range("2024", periods=2))
    table = pd.DataFrame({"x": np.random.default_rng(0).random(60), "y": [0, 1] * 30})
    table.to_csv(tmp_path / "table.csv", index=False)
    job = load_job("nac", [tmp_path / "table.csv"], out, {"label": "y", "search": "none"})
    run(job, "evaluate")
    evaluation = held(out)
    foreshock.replay(prices, out=out)
    assert {*evaluation.values()} < {*held(out).values()}

    (out / "backtest.html").write_text("of the first replay")
    replayed = {name: held(out)[name] for name in ("scores.csv", "report.html", "backtest.html")}
    assert "which is evaluate-nac-report.html" in run(job, "evaluate")
    assert replayed.items() <= held(out).items()
    foreshock.replay(prices, out=out)
    assert "backtest.html" not in held(out)
