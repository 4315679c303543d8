import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import StoredDataError
from foreshock.models import SHIPPED
from foreshock.models.bnn.model import Banking, CrisisModel, Market

FILE = SHIPPED / "market_crisis.bnn"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def test_saving_a_loaded_model_gives_the_same_bytes(tmp_path):
    CrisisModel.load(FILE, Market).save(tmp_path / "copy.bnn")
    # Member by member, since releases of Python frame a zip file's members differently.
    assert members(tmp_path / "copy.bnn") == members(FILE)


def test_a_model_of_the_other_kind_is_refused():
    with pytest.raises(StoredDataError, match="not a sound banking model"):
        CrisisModel.load(FILE, Banking)


@pytest.mark.parametrize("spoil", [lambda a: a[:, :-1], lambda a: a * np.nan, np.float64])
def test_unsound_arrays_are_refused(tmp_path, spoil):
    model = CrisisModel.load(FILE, Market)
    posterior = replace(model.posterior, weights=spoil(model.posterior.weights))
    replace(model, posterior=posterior).save(tmp_path / "bad.bnn")
    with pytest.raises(StoredDataError, match="expected finite float32"):
        CrisisModel.load(tmp_path / "bad.bnn", Market)


@given(st.integers(0, FILE.stat().st_size - 1))
def test_a_file_cut_short_is_refused(tmp_path_factory, size):
    path = tmp_path_factory.getbasetemp() / "cut.bnn"
    path.write_bytes(FILE.read_bytes()[:size])
    with pytest.raises(StoredDataError, match=r"cut\.bnn"):
        CrisisModel.load(path, Market)


def test_the_demo_model_knows_nothing_after_2005():
    last_day = CrisisModel.load(SHIPPED / "market_crisis_demo.bnn", Market).fitting.last_day
    assert np.busday_offset(np.datetime64(last_day, "D"), 60) <= np.datetime64("2005-12-31")


def test_serving_does_not_import_torch():
    code = (
        "import sys; from foreshock.desk import Desk; from foreshock.engine import Engine;"
        "assert 'market_crisis' in Engine(Desk()).monitors; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
