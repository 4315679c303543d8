import msgspec
import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.models.fuzzy import FuzzyVariable, Shape, state_names

SETS = {
    "low": Shape(triangle=(0, 0, 20)),
    "rising": Shape(triangle=(5, 20, 30)),
    "usual": Shape(gaussian=(25, 4)),
    "raised": Shape(trapezoid=(20, 30, 35, 50)),
    "high": Shape(trapezoid=(25, 40, 80, 80)),
}


def test_memberships_equal_scikit_fuzzy_inside_the_universe():
    values = np.linspace(0, 80, 641)
    expected = [
        skfuzzy.trimf(values, [0, 0, 20]),
        skfuzzy.trimf(values, [5, 20, 30]),
        skfuzzy.gaussmf(values, 25, 4),
        skfuzzy.trapmf(values, [20, 30, 35, 50]),
        skfuzzy.trapmf(values, [25, 40, 80, 80]),
    ]
    np.testing.assert_allclose(FuzzyVariable(SETS).memberships(values).T, expected, atol=1e-15)


def test_the_ends_are_open_and_an_unknown_value_is_no_evidence():
    variable = FuzzyVariable(SETS)
    below, above, infinite = variable.memberships([-7, 83, np.inf])
    assert (below[0], above[-1], infinite[-1]) == (1, 1, 1)
    assert np.isnan(variable.shares([np.nan])).all()


@pytest.mark.parametrize(
    ("low", "high", "gap"), [((0, 0, 10), (20, 30, 30), 15), ((0, 0, 10), (10, 30, 30), 10)]
)
def test_a_gap_is_refused(low, high, gap):
    with pytest.raises(InputError, match=f"spread covers the value {gap}"):
        FuzzyVariable({"low": Shape(triangle=low), "high": Shape(triangle=high)}, "spread")


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({}, "exactly one"),
        ({"triangle": [3, 2, 4]}, "rising order"),
        ({"gaussian": [3, 0]}, "above zero"),
        ({"triangle": [0, 1, np.nan]}, "finite"),
    ],
)
def test_a_bad_shape_names_its_cause(shape, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(shape, Shape)


@given(
    st.sets(st.integers(-1000, 1000), min_size=2, max_size=9),
    st.sampled_from(["triangle", "trapezoid", "gaussian"]),
    st.floats(allow_nan=False),
)
def test_sets_around_peaks_share_out_every_value(peaks, shape, value):
    named = dict(zip(state_names(len(peaks)), sorted(peaks), strict=True))
    shares = FuzzyVariable.from_peaks(named, shape).shares([value])
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(1)
