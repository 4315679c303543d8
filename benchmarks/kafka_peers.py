"""The pipelines that the Kafka benchmarks compare with, each run in a process of its own.

``python -m benchmarks.kafka_peers NAME BROKER TOPIC EVENTS`` prints events per CPU second. The
clock starts after the first tenth of the events, so start-up is not counted. Apart from the last
two, each keeps only a mean and a variance per key, with no changelog and no output.

Bytewax runs this file on Python 3.12. It and Quix Streams send no telemetry unless asked to.
"""

import asyncio
import os
import sys
import time
import uuid

import msgspec

ALPHA = 0.05


class Price(msgspec.Struct):
    symbol: str
    time: str
    price: float


read_price = msgspec.json.Decoder(Price).decode
read_prices = msgspec.json.Decoder(list[Price]).decode


class Meter:
    def __init__(self, total):
        self.total, self.seen, self.next_check, self.start = total, 0, total // 10, None

    def count(self, events=1):
        self.seen += events
        if self.seen < self.next_check:
            return
        if self.start is None:
            self.start, self.next_check = (self.seen, time.process_time()), self.total
            return
        print((self.seen - self.start[0]) / (time.process_time() - self.start[1]), flush=True)
        os._exit(0)


def moments(state, price):
    mean, variance = state or (price, 0.0)
    change = price - mean
    return mean + ALPHA * change, (1 - ALPHA) * (variance + ALPHA * change * change)


def holds_arrays(topic):
    return "arrays" in topic


def bare_aiokafka(broker, topic, meter):
    """Fetches and counts, decoding nothing."""
    import aiokafka

    async def consume():
        options = {"bootstrap_servers": broker, "auto_offset_reset": "earliest"}
        async with aiokafka.AIOKafkaConsumer(topic, **options) as consumer:
            while True:
                meter.count(sum(map(len, (await consumer.getmany(timeout_ms=1000)).values())))

    asyncio.run(consume())


def bytewax(broker, topic, meter):
    from bytewax import operators as op
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.outputs import DynamicSink, StatelessSinkPartition
    from bytewax.testing import run_main

    class Counting(StatelessSinkPartition):
        def write_batch(self, items):
            meter.count(len(items))

    class Sink(DynamicSink):
        def build(self, *_):
            return Counting()

    def keyed(messages):
        if holds_arrays(topic):
            return [(e.symbol, e.price) for each in messages for e in read_prices(each.value)]
        return [((event := read_price(each.value)).symbol, event.price) for each in messages]

    def update(state, price):
        state = moments(state, price)
        return state, state

    flow = Dataflow("moments")
    source = KafkaSource([broker], [topic], batch_size=10 if holds_arrays(topic) else 1000)
    prices = op.flat_map_batch("decode", op.input("in", flow, source), keyed)
    op.output("out", op.stateful_map("moments", prices, update), Sink())
    run_main(flow)


def quix_streams(broker, topic, meter):
    from quixstreams import Application

    app = Application(
        broker,
        consumer_group=uuid.uuid4().hex,
        auto_offset_reset="earliest",
        auto_create_topics=False,
        use_changelog_topics=False,
        loglevel="ERROR",
    )

    def update(event, state):
        key = event["symbol"]
        state.set(key, moments(state.get(key), event["price"]))
        meter.count()

    frame = app.dataframe(app.topic(topic, value_deserializer="json"))
    if holds_arrays(topic):
        frame = frame.apply(lambda events: events, expand=True)
    frame.update(update, stateful=True)
    app.run()


def pathway(broker, topic, meter):
    import pathway as pw

    class Schema(pw.Schema):
        symbol: str
        price: float

    pw.set_license_key(None)  # Telemetry comes with a licence key.
    pw.set_monitoring_config(server_endpoint=None)
    settings = {
        "bootstrap.servers": broker,
        "group.id": uuid.uuid4().hex,
        "auto.offset.reset": "earliest",
    }
    if holds_arrays(topic):

        @pw.udf(deterministic=True)
        def decode(message: bytes) -> list[tuple[str, float]]:
            return [(event.symbol, event.price) for event in read_prices(message)]

        # Unbounded, it would take the whole topic as one batch, with no first tenth to leave out.
        batching = {"autocommit_duration_ms": 250, "max_backlog_size": 100}
        arrays = pw.io.kafka.read(settings, topic, format="raw", autogenerate_key=True, **batching)
        events = arrays.select(event=decode(pw.this.data)).flatten(pw.this.event)
        prices = events.select(symbol=pw.this.event[0], price=pw.this.event[1])
    else:
        prices = pw.io.kafka.read(
            settings, topic, schema=Schema, format="json", autocommit_duration_ms=250
        )
    sums = prices.groupby(pw.this.symbol).reduce(
        count=pw.reducers.count(),
        mean=pw.reducers.avg(pw.this.price),
        mean_square=pw.reducers.avg(pw.this.price * pw.this.price),
    )
    total = sums.reduce(count=pw.reducers.sum(pw.this.count))

    def counted(key, row, time, is_addition):
        if is_addition:
            meter.count(row["count"] - meter.seen)

    pw.io.subscribe(total, counted)
    pw.run(monitoring_level=pw.MonitoringLevel.NONE)


def idiomatic_faust(broker, topic, meter, update=moments):
    """A Record for each message and a Table write for each event."""
    import faust

    import foreshock.streams  # noqa: F401 - gives aiokafka the name that Faust still asks of it

    class Tick(faust.Record):
        symbol: str
        time: str
        price: float

    async def run():
        app = faust.App(
            uuid.uuid4().hex,
            broker=f"kafka://{broker}",
            loop=asyncio.get_running_loop(),
            web_enabled=False,
            topic_partitions=4,
            consumer_auto_offset_reset="earliest",
        )
        table = app.Table("state")

        @app.agent(app.topic(topic, value_type=Tick, key_type=str))
        async def track(ticks):
            async for tick in ticks:
                table[tick.symbol] = update(table.get(tick.symbol), tick.price)
                meter.count()

        await app.start()
        await asyncio.Event().wait()

    asyncio.run(run())


def obvious_way(broker, topic, meter):
    """Idiomatic Faust, with each event scored by numpy, scikit-fuzzy, pyAgrum and torch.

    Its models have random parameters and about the size of the shipped ones.
    """
    import numpy as np
    import pyagrum
    import skfuzzy
    import torch

    features = ("fall", "volatility", "drawdown", "shortfall")
    network = pyagrum.fastBN(";".join(f"stress->{name}[3]" for name in features))
    inference = pyagrum.LazyPropagation(network)
    universe = np.linspace(-1, 1, 201)
    sets = [skfuzzy.trimf(universe, shape) for shape in ([-1, -1, 0], [-1, 0, 1], [0, 1, 1])]
    hidden, output = torch.randn(200, len(features), 16), torch.randn(200, 16, 1)
    history = (100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 251))).round(2).tolist()

    def score(closes, price):
        closes = [*(closes or history)[:-1], price]
        returns = np.diff(closes) / closes[:-1]
        values = np.clip(
            [
                returns[-1],
                returns[-20:].std(ddof=1) * 252**0.5,
                1 - price / max(closes),
                -np.sort(returns)[:6].mean(),
            ],
            -1,
            1,
        )
        inference.setEvidence(
            {
                name: [float(skfuzzy.interp_membership(universe, each, value)) for each in sets]
                for name, value in zip(features, values, strict=True)
            }
        )
        inference.posterior("stress")
        with torch.no_grad():
            row = torch.tensor(values[None], dtype=torch.float32)
            torch.sigmoid(torch.tanh(row @ hidden) @ output).mean()
        return closes

    idiomatic_faust(broker, topic, meter, score)


if __name__ == "__main__":
    name, broker, topic, events = sys.argv[1:]
    globals()[name](broker, topic, Meter(int(events)))
