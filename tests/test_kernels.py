"""Each case is a plug-in's kernel. Every run is a new process, as a restart is."""

import json
import os
import subprocess
import sys

import pytest

HEADER = """\
import enum, numba, numpy as np
from typing import NamedTuple
from foreshock.kernels import in_place_kernel, kernel
"""
SOURCE = """
RATE = {0}
TABLE = np.array([0, {0}] + [0] * 2000)[:1500]
class Level(enum.IntEnum):
    HIGH = {0}
class Pair(NamedTuple):
    {1}: int
    {2}: int
@kernel
def rate():
    return {0}
@kernel
def with_default(value={0}):
    return value
@numba.njit
def foreign():
    return RATE
@numba.extending.register_jitable
def jitable():
    return RATE
@numba.vectorize
def ufunc(x):
    return x * RATE
"""
MIDDLE = """
from source import RATE, rate
DERIVED = RATE + 0
@in_place_kernel
def relay():
    return rate()
"""
CHANGING = {
    "constant": "RATE",
    "derived_constant": "DERIVED",
    "attribute": "middle.DERIVED",
    "defined_below": "BELOW",
    "array": "TABLE[1]",
    "enum_member": "Level.HIGH.value",
    "callee": "relay()",
    "default": "with_default()",
    "other_jit": "foreign()",
    "registered": "jitable()",
    "vectorised": "ufunc(1)",
    "inner": "[RATE for _ in range(1)][0]",
    "built_tuple": "Pair(1, 5).first",
    "argument": "pair.first",
}
PLUG_IN = (
    "import middle\nfrom middle import *\nfrom source import *\n"
    + "".join(
        f"@kernel\ndef {name}(pair=None):\n    return {body}\n" for name, body in CHANGING.items()
    )
    + "@kernel\ndef unrelated():\n    return 7\nBELOW = RATE\n"
)
PROGRAM = """
import json, sys, plug_in
def call(name):
    function = getattr(plug_in, name)
    answer = function(plug_in.Pair(1, 5)) if name == "argument" else function()
    return int(answer), "compiled" if function.stats.cache_misses else "loaded"
print(json.dumps({name: call(name) for name in sys.argv[1:]}))
"""
# Root may read and write anywhere, so a refusal is simulated where Python opens a file.
REFUSE = """
import errno, os, sys
def refuse(event, arguments):
    if event == "open" and arguments[0] != os.devnull:
        path, writes = str(arguments[0]), arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if {}:
            raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""
READ_ONLY = REFUSE.format("writes")


def write_source(folder, rate):
    fields = ("first", "second") if rate == 1 else ("second", "first")
    (folder / "source.py").write_text(HEADER + SOURCE.format(rate, *fields))


@pytest.fixture
def run(tmp_path):
    """Each named kernel's answer, and whether it was compiled or loaded."""
    write_source(tmp_path, 1)
    (tmp_path / "middle.py").write_text(HEADER + MIDDLE)
    (tmp_path / "plug_in.py").write_text(HEADER + PLUG_IN)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))

    def restart(*names, before="", after="", **variables):
        command = [sys.executable, "-Bc", before + PROGRAM + after, *names]
        answers = subprocess.check_output(command, cwd=tmp_path, env=environment | variables)
        return json.loads(answers)

    return restart


def test_a_kernel_is_compiled_again_only_when_something_that_it_uses_changes(run, tmp_path):
    run(*CHANGING, "unrelated")
    assert run(*CHANGING) == {name: [1, "loaded"] for name in CHANGING}
    write_source(tmp_path, 5)
    (tmp_path / "plug_in.py").write_text("# Every line moves.\n" + HEADER + PLUG_IN)
    expected = {name: [5, "compiled"] for name in CHANGING} | {"unrelated": [7, "loaded"]}
    assert run(*expected) == expected


def test_a_read_only_disk_is_read_and_costs_a_compilation_for_what_it_lacks(run, tmp_path):
    run("callee", "unrelated")
    write_source(tmp_path, 5)
    expected = {"callee": [5, "compiled"], "unrelated": [7, "loaded"]}
    assert run(*expected, before=READ_ONLY) == expected


def test_a_read_only_installation_keeps_new_kernels_in_the_users_folder(run):
    run("unrelated")
    installed = REFUSE.format("writes and '__pycache__' in path")
    assert run("constant", before=installed) == {"constant": [1, "compiled"]}
    expected = {"constant": [1, "loaded"], "unrelated": [7, "loaded"]}
    assert run(*expected, before=installed) == expected


@pytest.mark.parametrize(
    "fault", ["writes and '.nbc' in path", "'__pycache__/plug_in.constant' in path"]
)
def test_a_full_disk_or_an_unreadable_cache_never_gives_old_code(run, tmp_path, fault):
    run("constant")
    write_source(tmp_path, 5)
    assert run("constant", before=REFUSE.format(fault)) == {"constant": [5, "compiled"]}
    assert run("constant") == {"constant": [5, "compiled"]}


def test_a_file_that_was_cut_short_costs_a_compilation(run, tmp_path):
    run("constant")
    (stored,) = tmp_path.glob("__pycache__/*.nbc")
    stored.write_bytes(stored.read_bytes()[:100])
    assert run("constant") == {"constant": [1, "compiled"]}


def test_numbas_settings_are_obeyed_and_left_to_its_other_users(run, tmp_path):
    (tmp_path / "other.py").write_text("import numba\n@numba.njit(cache=True)\ndef one(): return 1")
    settings = {"NUMBA_CACHE_DIR": "chosen", "NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}
    run("constant", after="import other; other.one()", **settings)
    stored = {path.name.split(".")[0]: path for path in tmp_path.rglob("*.nbc")}
    assert stored["plug_in"].is_relative_to(tmp_path / "chosen")
    assert stored["other"].parent == tmp_path / "__pycache__"


def test_a_numba_without_what_is_used_here_still_runs(run, capfd):
    changed = """
from numba.core import caching, cpu
del caching.InTreeCacheLocator
(owner,) = (each for each in cpu.CPUTargetOptions.__mro__ if "_nrt" in vars(each))
del owner._nrt
"""
    assert run("callee", before=changed) == {"callee": [1, "compiled"]}
    assert capfd.readouterr().err.count("kernels are compiled at every start") == 1
