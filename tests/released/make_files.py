"""Wrote the folder ``files`` with release f48b0eb. Every event and model in it is SIMULATED.

It runs only under that release, installed from its own requirements.lock, and needs Kafka:

    PYTHONPATH=. RELEASE_VENV/bin/python tests/released/make_files.py

The files stand for what users already have, so a later release never writes them again.
"""

import asyncio
import json
import lzma
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import kafka
import msgspec
import numpy as np
import pandas as pd

from foreshock.demo.claims import simulate_claims
from foreshock.desk import load_desk
from foreshock.models import SHIPPED
from foreshock.models.network import Network, Node, load_network, save_network
from foreshock.streams.embedded import embedded
from foreshock.streams.outputs import outputs_of
from foreshock.streams.topics import prepare_topics
from foreshock.times import format_time
from tests.services.kafka_broker import Broker, free_ports

FILES = Path(__file__).parent / "files"
MODELS = FILES / "models"
FIRST, UPGRADE, LAST = "2006-10-02", "2008-11-05T15:30", "2008-11-28"
KILLED = "2008-11-07T15:30"
SHARES = ["ACME", "BOLT", "CRAG", "DUNE", "ECHO"]
COUNTRIES = ["AAA", "BBB", "CCC", "DDD", "EEE", "USA"]
KEEP_FOR_EVER = {"log.retention.ms": -1, "offsets.retention.minutes": 2**31 - 1}
# The wall clock is set back, so that no heartbeat is in the future of a machine that reads it.
SET_BACK = "import time; now = time.time_ns; time.time_ns = lambda: now() - 3 * 10**17"

MARKET = """
inputs.index = { key = "INDEX", file = "prices.csv" }
inputs.spread = { key = "SPREAD", kind = "rate", file = "rates.csv" }
task = { input = "index", measure = "fall", at_least = 0.03, bars = 10 }
features.volatility = { input = "index", measure = "volatility", bars = 20 }
features.drawdown = { input = "index", measure = "drawdown", bars = 250, min_bars = 20 }
features.spread = { input = "spread", measure = "change", bars = 5 }
"""
RECIPES = {
    "market": f'method = "fuzzy_network"{MARKET}online.half_life_bars = 500',
    "regimes": f"""method = "fuzzy_network"{MARKET}nodes.regime = {{ hidden = true, count = 2 }}
        structure.persistent = "regime"
        structure.arcs = [
            ["regime", "volatility"], ["regime", "drawdown"], ["regime", "spread"],
            ["regime", "outcome"],
        ]
        tables = {{ estimator = "em", rounds = 5 }}""",
    "table": """method = "fuzzy_network"
        label = "SPREAD"
        table = { file = "rates.csv", ahead_rows = 3 }""",
    **{
        name: f"""method = "fuzzy_network"
        inputs.price.file = "prices.csv"
        task = {{ input = "price", measure = "fall", at_least = 0.05, bars = 10 }}
        features.volatility = {{ input = "price", measure = "volatility", bars = {bars} }}
        features.trend = {{ input = "price", measure = "trend", bars = 60 }}"""
        for name, bars in (("instrument", 20), ("candidate", 40))
    },
    "crisis": f'method = "bnn_market"{MARKET}network = {{ hidden_units = 2, steps = 50 }}',
    "banking": """method = "bnn_banking"
        files = [["panel.csv"]]
        crisis_starts = ["banking_crisis_start"]
        first_forecast_year = 1990
        features.credit = { series = "credit_gdp", transform = "change", sign = 1 }
        features.growth = { series = "gdp_growth", sign = -1 }
        network = { hidden_units = 2, steps = 50 }""",
}


def foreshock(*arguments):
    subprocess.run([sys.executable, "-m", "foreshock", *map(str, arguments)], check=True)


def markets(seed, days):
    random = np.random.default_rng(seed)
    scale = 0.009 * np.exp(0.5 * np.sin(np.arange(len(days)) / 40))[:, None]
    index = scale * random.normal(size=(len(days), 1))
    moves = np.hstack([index, 0.8 * index + scale * random.normal(size=(len(days), len(SHARES)))])
    prices = pd.DataFrame(100 * np.exp(moves.cumsum(0)), days, ["INDEX", *SHARES])
    levels = np.array([2, 4]) + random.normal(0, 0.02, (len(days), 2)).cumsum(0)
    return prices.round(2), pd.DataFrame(levels, days, ["SPREAD", "YIELD"]).round(3)


def panel(seed, years):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "year": year,
            "iso": country,
            "credit_gdp": round(80 + 15 * ((year + 2 * n) % 13 > 10) + random.normal(0, 3), 1),
            "gdp_growth": round(random.normal(2, 1), 1),
            "banking_crisis_start": int((year + 2 * n) % 13 == 0),
        }
        for n, country in enumerate(COUNTRIES)
        for year in years
    )


def train(folder):
    prices, rates = markets(1, pd.bdate_range("2000-01-03", "2005-12-30", name="date"))
    prices.to_csv(folder / "prices.csv")
    rates.to_csv(folder / "rates.csv")
    panel(1, range(1950, 1996)).to_csv(folder / "panel.csv", index=False)
    for name, recipe in RECIPES.items():
        (folder / f"{name}.toml").write_text(recipe)
        foreshock("train", folder / f"{name}.toml", "--data", folder, "--out", folder)

    claims = simulate_claims(1).records["claims"][:900]
    attributes = {claim.id: claim.attributes for claim in claims if claim.attributes}
    closed = [attributes[c.id] | {"fraud": c.fraud} for c in claims if c.fraud is not None]
    pd.DataFrame(closed).to_csv(folder / "closed.csv", index=False)
    foreshock("train", "nac", "--data", folder / "closed.csv", "--label", "fraud", "--out", folder)

    states = load_network(SHIPPED / "operational-risk.bif").states("fraudulent_claim")
    verdicts = np.random.default_rng(1).choice(states, 20)
    pd.DataFrame({"fraudulent_claim": verdicts}).to_csv(folder / "records.csv")
    foreshock("train", "operational_risk", "--data", folder / "records.csv", "--out", folder)

    MODELS.mkdir()
    for suffix in ("fbn", "bnn", "model", "bif"):
        for path in folder.glob(f"*.{suffix}"):
            shutil.copy(path, MODELS)
    storm = Node("storm", ("no", "yes"), (), np.array([0.9, 0.1]))
    wind = Node("wind", ("light", "strong"), ("storm",), np.array([[0.9, 0.1], [0.2, 0.8]]))
    for suffix in ("bif", "bifxml", "net"):
        save_network(Network([storm, wind]), MODELS / f"storm.{suffix}")


def ticks():
    days = pd.bdate_range(FIRST, LAST)
    prices, rates = markets(2, days)
    prices.loc["2008-11-04":, "ACME"] *= 0.87  # A sharp fall, on the eve of the upgrade.
    prices.loc["2008-10-20":"2008-11-11", "BOLT"] = np.nan  # A silent feed.
    prices.loc["2008-11-04":, "CRAG"] *= 3  # A jump that is held, and confirmed afterwards.
    prices.loc["2008-10-29":"2008-11-12", "INDEX"] *= 0.92
    rates.loc["2008-11-03":"2008-11-13", "YIELD"] += 0.5
    prices["LATE"] = prices["ECHO"].loc["2008-11-13":]  # Held before it has a price.
    weekly = prices["DUNE"].iloc[4::5]
    for (day, symbol), price in prices.assign(WEEKLY=weekly).stack().dropna().items():
        yield "prices", {"symbol": symbol, "time": f"{day:%F}", "price": round(price, 2)}
    for (day, series), value in rates.stack().items():
        yield "rates", {"series": series, "time": f"{day:%F}", "value": round(value, 3)}
    # At each stop, a 15:10 tick is still waiting for its step to close.
    for day in (UPGRADE[:10], KILLED[:10]):
        for hour, factor in ((14, 1.004), (15, 0.993)):
            price = round(prices.loc[day, "DUNE"] * factor, 2)
            yield "prices", {"symbol": "DUNE", "time": f"{day}T{hour}:10:00Z", "price": price}


def records():
    for portfolio, symbol, day, quantity in [
        ("long", "ACME", FIRST, 1000),
        ("long", "DUNE", FIRST, 500),
        ("long", "ECHO", "2007-06-01", 800),
        ("long", "DUNE", "2008-03-03", 700),
        ("long", "ECHO", "2008-11-18", 0),
        ("hedged", "ECHO", FIRST, 1000),
        ("hedged", "INDEX", FIRST, -600),
        ("hedged", "DUNE", "2008-11-05T15:05:00Z", 50),
        ("unpriced", "ECHO", "2008-06-02", 10),
        ("unpriced", "LATE", "2008-10-27", 10),
    ]:
        position = {"portfolio": portfolio, "symbol": symbol, "time": day, "quantity": quantity}
        yield "positions", position

    simulated = simulate_claims(2).records
    for kind, key in (("claims", "book"), ("indicators", "entity")):
        for record in simulated[kind]:
            event = msgspec.to_builtins(record) | {"time": format_time(record.time)}
            if event[key] != "simulated-home" and event["time"] > "2007-10":
                yield kind, event
    yield (
        "claims",
        {"id": "waits", "book": "simulated-travel", "amount": 90.0}
        | {"time": "2008-11-05T15:15:00Z"},
    )

    def figures(entity, period, day, **values):
        about = {"entity": entity, "period": str(period), "time": day}
        return [("indicators", about | {"series": s, "value": v}) for s, v in values.items()]

    for row in panel(2, range(1996, 2008)).to_dict("records"):
        year, country = row.pop("year"), row.pop("iso")
        yield from figures(country, year, f"{year + 1}-11-14", **row)
    for year in range(2001, 2008):
        day = f"{year + 1}-03-03"
        yield from figures("MARKET", year, day, pe=17, risk_free=4, market_return=9, inflation=2.5)
        for n, share in enumerate(SHARES):
            eps = round((4 + n) * 1.08 ** (year - 2001), 2)
            accounts = {"roe": 12 + 4 * n, "equity": 1e9, "debt_equity": 0.8, "beta": 0.8}
            yield from figures(share, year, day, eps=eps, **accounts)


def events(folder):
    """Each as ``[stream, message]``, in time order."""
    command = ["model", "shadow", "instrument_stress", MODELS / "candidate.fbn"]
    changes = folder / "changes.jsonl"
    foreshock(*command, "--config", FILES / "desk.toml", "--to", changes, "--at", "2008-06-02")
    found = [*ticks(), *records(), ("commands", json.loads(changes.read_text()))]
    return sorted((each for each in found if when(each) < f"{LAST}T25"), key=when)


def when(event):
    moment = event[1]["time"]
    return moment if "T" in moment else f"{moment}T23:59:59.999Z"


def run_embedded(some, folder=None, finish=True):
    desk, outputs = load_desk(FILES / "desk.toml"), []

    def keep(outcome):
        outputs.extend([role, json.loads(v)] for role, _, v in outputs_of(desk.name, outcome))

    async def main():
        async with embedded(desk, keep, folder=folder) as service:
            for kind, message in some:
                assert not await service.send_json(kind, json.dumps(message).encode())
            await (service.finish() if finish else service.drain())
            return [json.loads(alert.to_json()) for alert in service.engine.firing()]

    return asyncio.run(main()), outputs


def publish(address, some):
    producer = kafka.KafkaProducer(bootstrap_servers=address)
    for kind in dict.fromkeys(kind for kind, _ in some):
        topic = "foreshock.released.commands" if kind == "commands" else kind
        messages = [message for each, message in some if each == kind]
        for start in range(0, len(messages), 500):
            value = json.dumps(messages[start : start + 500]).encode()
            producer.send(topic, value, partition=0).get()
    producer.close()


def run_on_kafka(folder, earlier, later):
    """The broker's whole folder is kept, since a checkpoint names the ids of its topics."""
    with Broker(folder / "kafka", settings=KEEP_FOR_EVER) as broker:
        desk = shutil.copytree(FILES, folder / "desk") / "desk.toml"
        desk.write_text(desk.read_text().replace("localhost:9092", broker.address))

        def start_worker():
            program = f"{SET_BACK}; from foreshock.cli import main; main()"
            options = ["worker", "--config", str(desk), "--port", str(free_ports(1)[0])]
            return subprocess.Popen([sys.executable, "-c", program, *options])

        def wait_for_scores(hour):
            scores = kafka.KafkaConsumer(
                "foreshock.released.scores",
                bootstrap_servers=broker.address,
                auto_offset_reset="earliest",
            )
            next(each for each in scores if json.loads(each.value)["time"] >= hour)
            scores.close()
            time.sleep(8)  # For the rest of the step, and for ingest to commit its offsets.

        admin = kafka.KafkaAdminClient(bootstrap_servers=broker.address)
        prepare_topics(admin, load_desk(desk))
        publish(broker.address, earlier)
        worker = start_worker()
        wait_for_scores(f"{UPGRADE[:10]}T14")
        worker.terminate()
        assert worker.wait() == 0

        # A worker that is killed leaves entries in the log that no checkpoint covers.
        publish(broker.address, [event for event in later if when(event) < KILLED])
        worker = start_worker()
        wait_for_scores(f"{KILLED[:10]}T14")
        worker.kill()
        worker.wait()
        publish(broker.address, [event for event in later if when(event) >= KILLED])

        admin.delete_topics([f"foreshock.released.{role}" for role in ("scores", "review")])
        time.sleep(6)  # For the killed worker's session to end.
        admin.close()
        broker._process.terminate()
        broker._process.wait()

    def wanted(member):
        is_rebuilt = member.name.endswith(("-delete", "index", ".lock"))
        return None if is_rebuilt else member

    with tarfile.open(FILES / "broker.tar.xz", "w:xz", preset=9) as archive:
        archive.add(folder / "kafka/data", "data", filter=wanted)


def main(folder):
    shutil.rmtree(MODELS, ignore_errors=True)
    train(folder)
    everything = events(folder)
    earlier = [event for event in everything if when(event) < UPGRADE]
    later = everything[len(earlier) :]

    exec(SET_BACK, {})
    firing, _ = run_embedded(earlier, folder / "state", finish=False)
    checkpoint = (folder / "state/released.checkpoint").read_bytes()
    (FILES / "released.checkpoint.xz").write_bytes(lzma.compress(checkpoint))
    record = {
        "firing": firing,
        "events": later,
        "resumed": run_embedded(later, folder / "state")[1],
        "afresh": run_embedded(later)[1],
    }
    (FILES / "after.json.xz").write_bytes(lzma.compress(json.dumps(record).encode()))
    run_on_kafka(folder, earlier, later)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
