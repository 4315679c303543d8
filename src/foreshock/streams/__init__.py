"""The live adapters: Faust agents round the engine, on Kafka or on in-process channels."""

import aiokafka.util

# Faust's driver imports this name, which aiokafka 0.15 dropped. It would call it only for a
# broker version given by hand, which Foreshock never gives.
vars(aiokafka.util).setdefault(
    "parse_kafka_version", lambda version: tuple(map(int, version.split(".")))
)
