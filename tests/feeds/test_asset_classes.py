import pytest

from foreshock.desk import parse_desk
from foreshock.errors import DeskError
from foreshock.feeds.asset_classes import ASSET_CLASSES
from tests.desks import start

NAMES = {
    "index": ["^GSPC", "SPX", "^N225", "sp500", "000001.SS", "SPXUSD", "NIFTY_1m_2024", "ES=F"],
    "volatility": ["^VIX", "VIXCLS", "vix"],
    "fx": ["EURUSD=X", "USDTRY", "EUR/GBP", "JPY=X", "DEXUSEU"],
    "commodity": ["DCOILWTICO", "XAUUSD", "XAUUSD=X", "CL=F", "wti"],
    "crypto": ["BTCUSDT", "BTC-USD", "ETH/BTC", "PEPEUSDT"],
    "bond": ["^TNX", "TLT"],
    "share": ["AAPL", "GOLD", "MOVE", "600519.SS", "SOL", "USD"],
}


def classes_of(keys, text="", kind="prices"):
    run = start(text).feed(**{kind: [(key, "2024-03-04", 1) for key in keys]})
    series = run.engine.view.series(kind)
    return [ASSET_CLASSES[series.asset_classes[series.row_of[key]]] for key in keys]


@pytest.mark.parametrize("expected", NAMES)
def test_usual_names_need_no_table(expected):
    assert classes_of(NAMES[expected]) == [expected] * len(NAMES[expected])


def test_a_rate_is_a_bond_unless_its_name_says_otherwise():
    assert classes_of(["DGS10", "BAA10Y", "VIXCLS"], kind="rates") == ["bond", "bond", "volatility"]


def test_the_desk_file_overrides_a_name():
    text = '[prices.SPY]\nclass = "share"\n[prices."*.FX"]\nclass = "fx"'
    assert classes_of(["SPY", "CABLE.FX"], text) == ["share", "fx"]


def test_a_misspelt_class_is_refused_with_the_nearest():
    with pytest.raises(DeskError, match=r"prices\.X\.class: 'indx' is not allowed; did you mean"):
        parse_desk('[prices.X]\nclass = "indx"')
