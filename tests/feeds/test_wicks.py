"""A spike inside a bar is seen, and a bad high or low pages no one. The bars are simulated."""

import numpy as np
import pandas as pd
import pytest

import foreshock
from foreshock import archive
from foreshock.engine import Engine
from foreshock.engine.framing import stream_frames
from foreshock.files import read_events
from foreshock.streams.intake import admit
from foreshock.streams.log import Update, decode_entry, encode_entry
from foreshock.streams.publish import _messages, _on_wire
from foreshock.streams.sequencer import Sequencer
from foreshock.streams.wire import Decoder, Messages, wire_type
from foreshock.times import DAY, LATEST
from tests.desks import desk_of

DESK = desk_of(only=("shock",))


def bars(*last, every="5min"):
    """A calm history, with a sigma near 1%, that ends at 100. Then ``(high, low, close)`` rows."""
    a_day = pd.Timedelta("1D") // pd.Timedelta(every)
    wiggles = np.random.default_rng(0).normal(0, 0.03, 30 * a_day)
    closes = 100 + np.abs(np.arange(30 * a_day, 0, -1) / a_day % 2 - 1) + wiggles
    closes += 100 - closes[-1]
    rows = [*zip(closes + 0.05, closes - 0.05, closes, strict=True), *last]
    frame = pd.DataFrame(rows, columns=["high", "low", "close"]).assign(symbol="A")
    return frame.assign(time=pd.date_range("2024-03-01", periods=len(rows), freq=every))


def shocks(frame):
    ticks = read_events("prices", frame)
    engine = Engine(DESK, shown_every=DAY)
    alerts = [a for one in stream_frames([ticks], DESK, DAY) for a in engine.step(one).alerts]
    return [alert for alert in alerts if alert.state == "firing"]


SLIDE = [(100, 99.2, 99.2), (99.2, 98.3, 98.4)]


def test_a_flash_crash_pages_by_its_low_and_the_rebound_is_no_second_shock():
    frame = bars(*SLIDE, (98.4, 96.0, 97.6), (99.0, 97.5, 98.5), *[(100, 99, 99.4)] * 9)
    assert shocks(frame.drop(columns=["high", "low"])) == []
    [page] = shocks(frame)
    assert page.is_page
    assert "to 96 within a bar that closed at 97.6" in page.summary


def test_the_low_of_a_close_that_waited_for_a_second_tick_counts_once_that_comes():
    frame = bars((100, 94, 97.5), (98.6, 97.5, 98.5))
    [page] = shocks(frame)
    assert page.is_page
    assert "to 94 within a bar" in page.summary
    assert shocks(bars((100, 94, 97.5), (100.1, 99.9, 100))) == []


@pytest.mark.parametrize("every", ["5min", "1D"])
@pytest.mark.parametrize("bar", [(100.1, 90, 100), (110, 99.9, 100)])
def test_a_spike_that_no_close_bears_out_is_told_once_and_pages_no_one(bar, every):
    [alert] = shocks(bars(bar, (*bar[:2], 100.01), (100.1, 99.9, 100), every=every))
    assert alert.severity == "info"
    assert "touched" in alert.summary


@pytest.mark.parametrize("bad", [98.5, 101.5])
def test_a_bad_close_and_its_undoing_do_not_bear_out_a_low(bad):
    found = shocks(bars((100, 99.3, 99.3), (100, 99.3, 100), (bad, bad, bad), (100, 95.7, 100)))
    assert not any(alert.is_page for alert in found)


def test_a_real_shock_still_pages_after_a_lone_spike():
    found = shocks(bars((100.1, 90, 100), (100, 94, 94), (94, 93.5, 93.6)))
    assert [alert.is_page for alert in found] == [False, True]


def test_a_daily_bar_pages_by_its_close_alone():
    [alert] = shocks(bars((100, 93, 97), every="1D"))
    assert alert.severity == "info"
    [page] = shocks(bars((100, 88, 93), every="1D"))
    assert page.is_page
    assert page.summary.endswith("to 93")


@pytest.mark.parametrize(
    ("high", "low"),
    [(98.4, 0), (0, 0), (96, 99), (101, 100), (98.4, -1), (9999, 97.5), (98.4, 9.76), (None, 96)],
)
def test_an_impossible_range_is_ignored_even_in_a_fast_market(high, low):
    assert shocks(bars(*SLIDE, (high, low, 97.6))) == []


def test_replay_takes_them_from_a_data_frame():
    alerts = foreshock.replay(prices=bars((100, 93, 97), every="1D")).alerts
    assert alerts["summary"].str.contains("A touched 93 ").any()


def test_bars_that_are_published_give_a_restarted_live_desk_the_alerts_of_a_replay():
    frame = bars(
        (100.1, 90, 100), (None, None, 100), (100, 94, 97.5), (98.6, 97.5, 98.5), every="15min"
    )
    ticks = read_events("prices", frame).ticks["prices"]
    renamed = {"bar_high": "h", "bar_low": "l"}
    decoder, sequencer, engine = Decoder("prices", renamed), Sequencer(DESK), Engine(DESK)
    live = []
    cuts = np.split(np.arange(len(ticks)), [-4, -3, -2, -1])
    for offset, rows in enumerate(cuts):
        sent = _messages(_on_wire(wire_type("prices", renamed), ticks[rows]), 1, len(rows))
        events = decoder.decode(Messages.of(value for *_, value in sent), LATEST).events
        arrivals, latest = admit(DESK, "prices", events, np.full(len(rows), offset), LATEST)
        update = Update(("t", 0), offset, offset + 1, latest, {"prices": arrivals})
        for one in [*sequencer.apply(decode_entry(encode_entry(update), "")), *sequencer.finish()]:
            live += engine.step(one).alerts
        stored = archive.pack(engine.snapshot(), kind="test", version=1)
        engine = Engine(DESK)
        engine.restore(archive.unpack(stored, kind="test", version=1, source="test"))
    firing = [alert.to_json() for alert in live if alert.state == "firing"]
    assert firing == [alert.to_json() for alert in shocks(frame)]
    assert len(firing) == 2
