"""The public flows that end in an MQTT broker."""

from __future__ import annotations

import json

from flows_runs import CPP, flow
from flows_stage import Stage, expect, same
from server_mqtt import Client, Mosquitto


def listen(stage: Stage, topic: str) -> tuple[dict[str, object], Client]:
    """The change of address, and a subscriber."""
    broker = stage.cleanup.enter_context(Mosquitto(stage.scratch / "broker"))
    return {"127.0.0.1:1883": f"127.0.0.1:{broker.port}"}, stage.cleanup.enter_context(Client(broker, topic))


@flow(f"{CPP}mqtt_config.yml")
def publish_files(stage: Stage) -> None:
    """each file is a message"""
    address, subscriber = listen(stage, "testtopic")
    stage.start({"Directory: /tmp/input": f"Directory: {stage.folder('in', {'a': b'one', 'b': b'two'})}", **address})
    same(sorted((it.payload, it.qos) for it in subscriber.wait("testtopic", 2)), [(b"one", 0), (b"two", 0)])


@flow("asdaraujo__edge2ai-workshop__IoT_Data_Simulator_Version_1.xml")
def simulate_sensors(stage: Stage) -> None:
    """readings of twelve sensors are published and retained, either all sound or all spoiled"""
    address, subscriber = listen(stage, "iot")
    stage.start(address)
    for message in subscriber.wait("iot", 4):
        same((message.qos, message.retain), (1, True))
        reading = json.loads(message.payload)
        is_spoiled = isinstance(reading, list)
        values = [(reading[0] if is_spoiled else reading)[f"sensor_{number}"] for number in range(12)]
        expect(all((int(value) >= 500) == is_spoiled for value in values), f"got {reading}")
