"""The public flows that start or end in Kafka."""

from __future__ import annotations

import http.server
import uuid

from flows_runs import CPP, GALLERY, flow
from flows_stage import Stage, same
from server_kafka import Kafka


def broker(stage: Stage, *topics: str, partitions: int = 1) -> Kafka:
    kafka = stage.cleanup.enter_context(Kafka(stage.scratch / "kafka"))
    kafka.create(*topics, partitions=partitions)
    return kafka


@flow(f"{CPP}publishkafka_config.yml")
def publish_files(stage: Stage) -> None:
    """each file that is not empty is a message, with its uuid for a key"""
    kafka, source = broker(stage, "test"), stage.folder("in", {"a": b"one", "b": b"two", "c": b""})
    stage.start({"Directory: /tmp/input": f"Directory: {source}", "kafka-broker:9092": kafka.address})
    stage.until("all three", lambda: stage.counted("component_flowfiles_in_total", 'topic test"') == 3)
    messages = kafka.wait("test", 2)
    same(sorted(message.value or b"" for message in messages), [b"one", b"two"])
    same(len({uuid.UUID((message.key or b"").decode()) for message in messages}), 2)


@flow(f"{CPP}consumekafka_config.yml")
def consume_to_files(stage: Stage) -> None:
    """each message since the topic's start is a file, and the offset is committed"""
    kafka, target = broker(stage, "ConsumeKafkaTest"), stage.folder("out")
    kafka.produce("ConsumeKafkaTest", [b"one", b"two"])
    stage.start({"Directory: /tmp/output": f"Directory: {target}", "kafka-broker:9092": kafka.address})
    stage.until("two files", lambda: len(list(target.glob("[!.]*"))) == 2)
    same(sorted(path.read_bytes() for path in target.iterdir()), [b"one", b"two"])
    stage.until("the offset", lambda: kafka.offsets("test_group", "ConsumeKafkaTest") == [2])


@flow("hindmasj__my-nifi-cluster__Simple_Kafka_Flow.xml")
def relay(stage: Stage) -> None:
    """what comes to one topic after the start goes to another, with its key"""
    kafka = broker(stage, "my.source.topic", "my.sink.topic")
    kafka.produce("my.source.topic", [b"before"])
    stage.start({"kafka:9092": kafka.address})
    stage.until("the consumer to join", lambda: kafka.offsets("nifi", "my.source.topic") == [1])
    kafka.produce("my.source.topic", [{"key": b"k", "value": b"one"}, b"two"])
    same([message[:2] for message in kafka.wait("my.sink.topic", 2)], [(b"one", b"k"), (b"two", None)])


@flow(f"{GALLERY}Get_CSV_data_validate_it_and_route_to_Kafka.xml")
def route_rows(stage: Stage) -> None:
    """a table is fetched, and each row but the header is a message in the topic of its first column, round the partitions"""
    kafka = broker(stage, "customers.female", "customers.male", partitions=2)
    site = stage.folder("site", {"table.csv": b"gender,name\nfemale,Ada\nmale,Bob\nfemale,Cy\n"})

    class Site(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path: str) -> str:
            return str(site / "table.csv")

        def log_message(self, *_: object) -> None:
            pass

    port, folder = stage.serve(Site), stage.folder("csv")
    stage.start({"./data/in/csv": folder, "kafka:9092": kafka.address, "http://127.0.0.1/0.6/": f"http://127.0.0.1:{port}/0.6/"})
    same({(it.value, it.partition) for it in kafka.wait("customers.female", 4)}, {(b"female,Ada", 0), (b"female,Cy", 1)})
    same({(it.value, it.partition) for it in kafka.wait("customers.male", 2)}, {(b"male,Bob", 0), (b"male,Bob", 1)})
