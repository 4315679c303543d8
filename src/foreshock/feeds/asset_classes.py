"""What kind of thing a series is, and the kinds that publishers' usual names imply."""

import re
from typing import Literal, NamedTuple, get_args

from foreshock.feeds.usual_names import bare_name

type AssetClass = Literal["share", "index", "fx", "commodity", "crypto", "bond", "volatility"]

ASSET_CLASSES: tuple[AssetClass, ...] = get_args(AssetClass.__value__)
SHARE, INDEX, FX, COMMODITY, CRYPTO, BOND, VOLATILITY = range(len(ASSET_CLASSES))
"""Each class as kernels know it."""


class Profile(NamedTuple):
    """What is assumed of a series until its own history says otherwise."""

    daily_volatility: float
    """A round figure on the high side of usual, so that a new key errs towards silence."""
    trades_at_weekends: bool = False


PROFILES: dict[AssetClass, Profile] = {
    "share": Profile(0.02),
    "index": Profile(0.012),
    "fx": Profile(0.007),
    "commodity": Profile(0.02),
    "crypto": Profile(0.04, trades_at_weekends=True),
    "bond": Profile(0.007),
    "volatility": Profile(0.06),
}
DAILY_VOLATILITIES = tuple(PROFILES[name].daily_volatility for name in ASSET_CLASSES)

_CURRENCY = (
    "(?:USD|EUR|JPY|GBP|CHF|AUD|NZD|CAD|SEK|NOK|DKK|PLN|CZK|HUF|RON|TRY|RUB|ILS|ZAR|MXN|BRL|ARS|CLP"
    "|COP|CNY|CNH|HKD|SGD|INR|KRW|TWD|THB|IDR|MYR|PHP|AED|SAR|NGN|EGP|BGN|ISK|HRK)"
)
_COIN = "(?:BTC|XBT|ETH|SOL|XRP|BNB|ADA|DOGE|LTC|DOT|AVAX|TRX|BCH|LINK|XLM)"
_JOIN = "[-/_]?"
# The first match wins. A bare ticker that a share might also have, such as GOLD, is left out.
_USUAL_NAMES: dict[AssetClass, str] = {
    "volatility": r"\^?(?:VIX(?:CLS|9D|3M)?|VVIX|VXN|VXO|OVX|GVZ|V2TX|VSTOXX|INDIAVIX)|\^MOVE",
    "bond": r"\^(?:IRX|FVX|TNX|TYX)|Z[TFNB]=F|TLT|IEF|SHY|AGG|BND|LQD|HYG",
    "index": (
        r"\^.+|000001\.SS|000300\.SS|399001\.SZ|SP500|S&P ?500|US500|SPX|GSPC|NDX|DJIA?"
        r"|IXIC|NASDAQ(?:COM|100)|RUT|FTSE(?:100)?|G?DAXI?|CAC40|FCHI|SX5E|STOXX50E|N225|NIKKEI225"
        r"|HSI|KOSPI|(?:BANK)?NIFTY(?:50)?|SENSEX|BVSP|GSPTSE|SPY|QQQ|(?:ES|NQ|YM|RTY)=F"
        r"|NYA|N100|JKSE|KLSE|MERV|IPSA|NZ50|AXJO|AORD|BSESN|NSEI|KS11|TWII|SSMI|IBEX|MXX|BFX"
        r"|(?:SPX|NSX|GRX|UKX|JPX|ETX)(?:USD|EUR|GBP|JPY)"
    ),
    "commodity": (
        rf"(?:XAU|XAG|XPT|XPD|BCO|WTI){_JOIN}{_CURRENCY}(?:=X)?|DCOIL(?:WTICO|BRENTEU)|DHHNGSP"
        r"|(?:CL|BZ|NG|GC|SI|HG|PL|ZC|ZW|ZS|KC|SB)=F|WTI|BRENT|GLD|SLV|USO"
    ),
    "crypto": rf"{_COIN}{_JOIN}(?:{_CURRENCY}|{_COIN})|[A-Z0-9]{{2,12}}{_JOIN}USD[TC]",
    "fx": (
        rf"{_CURRENCY}{_JOIN}{_CURRENCY}|.+=X|DEX[A-Z]{{4}}|DXY"
        rf"|(?!USD|COP|NOK|IDR|PHP|SAR|CLP|AED|EGP){_CURRENCY}"  # The ECB's, less tickers
    ),
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _USUAL_NAMES.items()}


def usual_class(key: str) -> AssetClass | None:
    """By the names of Yahoo, FRED, the ECB, HistData and the coin exchanges.

    >>> [usual_class(key) for key in ("^GSPC", "VIXCLS", "EURUSD=X", "BTCUSDT_5m_2024", "AAPL")]
    ['index', 'volatility', 'fx', 'crypto', None]
    """
    name = bare_name(key)
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)
