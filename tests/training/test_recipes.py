import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.training.recipes import built_in_recipes, load_job, parse_change, run


def test_a_recipe_extends_another_and_the_command_line_changes_both(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "market_stress"\ntask.bars = 5')
    job = load_job(tmp_path / "mine.toml", changes={"task.at_least": 0.02})
    assert (job.name, job.method) == ("mine", "fuzzy_network")
    assert job.settings["task"] == {
        "input": "index",
        "measure": "fall",
        "bars": 5,
        "at_least": 0.02,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("method = ", "not valid"),
        ("seed = 1", "names no method"),
        ('method = "markets"', "no method 'markets' to train"),
        ('method = "os.path"', "no method"),
        ('extends = "mine.toml"', "extends itself"),
        ('extends = "markt_stress"', "built-in recipes: .*market_stress"),
        ('extends = "market_stress"', "needs world/"),
        ('extends = "market_stress"\ntables.prior_row = 1', "unknown field `prior_row`"),
    ],
)
def test_a_bad_recipe_names_its_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        run(load_job(tmp_path / "mine.toml"), "train")


def test_every_built_in_recipe_loads():
    assert {load_job(name).method for name in built_in_recipes()} >= {"fuzzy_network"}


@given(st.text())
def test_any_value_is_toml_or_stays_text(text):
    key, value = parse_change(f"a.b={text}")
    assert key == "a.b"
    assert value == text or repr(value) == repr(tomllib.loads(f"v = {text}")["v"])
