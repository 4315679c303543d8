"""The examples in the manual of release f48b0eb, run against today's code: ``make check-manual``.

It needs the repository's history, and takes minutes, so ``make test`` leaves it out.
"""

import re
import shlex
import subprocess
import tomllib

import pytest
from typer.testing import CliRunner

from foreshock.cli import build_app
from foreshock.desk import load_desk
from foreshock.engine import Engine
from foreshock.engine.discovery import monitor_types
from foreshock.training.recipes import load_job
from tests.test_docs import BLOCK, ROOT, follow, plug_in, samples  # noqa: F401 (a fixture)

RELEASE = "f48b0eb"


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True)


PAGES = {
    name: git("show", f"{RELEASE}:{name}")
    for name in git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split()
    if name.endswith(".md")
}
BLOCKS = [block for text in PAGES.values() for block in BLOCK.findall(text)]
COMMANDS = [
    shlex.split(line, comments=True)
    for language, _, code in BLOCKS
    if language == "console"
    for line in re.findall(r"^(?:\$ )?foreshock (.*)", code, re.MULTILINE)
]
DESK_FILES = [
    code
    for language, title, code in BLOCKS
    if language == "toml" and not title and tomllib.loads(code).keys() & {"monitors", "rules"}
]


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```" in text])
def test_its_examples_run(page, tmp_path, samples):  # noqa: F811
    follow(PAGES[page], tmp_path, samples)
    if (tmp_path / "desk.toml").exists() and not (tmp_path / "pyproject.toml").exists():
        Engine(load_desk(tmp_path / "desk.toml"))


def test_the_example_monitor_plugs_in(tmp_path, samples):  # noqa: F811
    plug_in(PAGES["docs/writing-a-monitor.md"], tmp_path, samples)


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_a_command_that_needs_a_service_or_data_is_still_understood(words):
    answer = CliRunner().invoke(build_app(), [*words, "--help"])
    assert answer.exit_code == 0, answer.output
    if words[0] in ("train", "evaluate"):
        load_job(words[1])


@pytest.mark.parametrize("code", DESK_FILES, ids=lambda code: code.split("\n")[0])
def test_a_part_of_a_desk_file_is_still_accepted(code, tmp_path):
    # A model that the reader would have trained gives way to the one that ships.
    (tmp_path / "desk.toml").write_text(re.sub(r'model = "out/.*', "", code))
    Engine(load_desk(tmp_path / "desk.toml"))


def test_every_monitor_keeps_its_settings_metrics_and_rules():
    def named(reference):
        sections = re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", reference, re.DOTALL | re.MULTILINE)
        return {
            (monitor, name)
            for monitor, text in sections
            for name in re.findall(r"^\| `?(\w+)`? \|", text, re.MULTILINE)
        }

    before, now = named(PAGES["docs/monitors.md"]), named((ROOT / "docs/monitors.md").read_text())
    assert {monitor for monitor, _ in before} <= monitor_types().keys()
    assert before - now == set()
