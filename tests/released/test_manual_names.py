"""The import paths and names that the manual of release f48b0eb showed."""

import importlib

import pytest

NAMES = {
    "foreshock": "load_network replay",
    "foreshock.analysis": "Scenario backtest",
    "foreshock.demo.claims": "simulate_claims",
    "foreshock.desk": "load_desk parse_desk",
    "foreshock.files": "ReadOptions Timeline read_events read_series read_table",
    "foreshock.models.alarms": "",
    "foreshock.models.nac.estimator": "NaiveAssociativeClassifier",
    "foreshock.models.nac.online": "OnlineNAC",
    "foreshock.models.network": "Network Node explain from_pyagrum",
    "foreshock.models.oprisk.error_rate": "graded_posterior",
    "foreshock.monitors": "Driver Explanation Input Monitor Output Reading Rule Runbook Section "
    "Table",
    "foreshock.monitors.forecasts": "Forecast",
    "foreshock.streams.embedded": "embedded",
    "foreshock.streams.schemas": "",
}


@pytest.mark.parametrize("path", NAMES)
def test_it_still_imports(path):
    module = importlib.import_module(path)
    assert [name for name in NAMES[path].split() if not callable(getattr(module, name, None))] == []
