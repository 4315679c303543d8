"""The manual's examples run as written, its links lead somewhere, and its reference is current."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from foreshock.demo.markets import real_prices, real_rates
from foreshock.reports.monitor_reference import monitor_reference

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(\w*)(?: title=\"([^\"]+)\")?\n(.*?)^```$", re.DOTALL | re.MULTILINE)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def samples():
    span = slice("2000", "2010")
    prices = real_prices().loc[span, ["SP500", "AAPL", "BAC", "JPM", "XOM"]].dropna()
    return {"prices.csv": prices.to_csv(), "rates.csv": real_rates().loc[span].to_csv()}


def follow(text, folder, samples):
    """Do as a reader would: save each titled block, and run each script in turn."""
    for name, table in samples.items():
        (folder / name).write_text(table)
    session = []
    for language, title, code in BLOCK.findall(text):
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(code)
        elif language == "python":
            session.append(code)
        elif language == "sh":
            run(language, code, folder)
        if language == "toml":
            tomllib.loads(code)
    if session:
        run("python", "\n".join(session), folder)


def run(language, code, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": f"{folder}{os.pathsep}{ROOT / 'src'}"}
    done = subprocess.run(
        [*RUNNERS[language], code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{code}\n{done.stdout[-1000:]}\n{done.stderr[-2000:]}"


@pytest.mark.parametrize("page", [one for one in PAGES if "```" in one.read_text()], ids=name_of)
def test_its_examples_run(page, tmp_path, samples):
    follow(page.read_text(), tmp_path, samples)


def plug_in(text, folder, samples):
    follow(text, folder, samples)
    # What `pip install .` leaves behind, without the network that it needs to build the package.
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [(group, points)] = project["entry-points"].items()
    (installed := folder / "losing_streak-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n")
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (installed / "entry_points.txt").write_text("\n".join(lines))
    run("sh", re.search(r"^foreshock replay.*", text, re.MULTILINE)[0], folder)
    alerts = pd.read_json(folder / "out/alerts.jsonl", lines=True)
    slides = alerts.query("rule == 'LongSlide' and key == 'SP500' and state == 'firing'")
    assert [time[:10] for time in slides.time] == ["2008-10-10"]


def test_the_example_monitor_plugs_in(tmp_path, samples):
    plug_in((ROOT / "docs/writing-a-monitor.md").read_text(), tmp_path, samples)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("models/**/*.md")], ids=name_of)
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in map(name_of, PAGES[1:]) if f"({page})" not in readme] == []


def test_the_monitor_reference_is_current():
    assert (ROOT / "docs/monitors.md").read_text() == monitor_reference(), "run make generate"
