"""A private Mosquitto, and a client of it that is not Penstock's."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from node import Failure, free_port
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions
from rig import PATIENCE_SECONDS, Daemon, Keys, until

USER, PASSWORD = "penstock", "mqtt-secret"


class Mosquitto(Daemon):
    """Anyone may use `port`. With keys, `secure_port` wants TLS, a client's certificate, and `USER` with `PASSWORD`.

    That user may use only the topics under `open/`. Sessions outlive a kill as they were at the last `save`.
    """

    def __init__(self, home: Path, keys: Keys | None = None, settings: Sequence[str] = ()) -> None:
        home.mkdir(exist_ok=True)
        port, self.secure_port, self.store = free_port(), free_port(), home / "mosquitto.db"
        lines = ["per_listener_settings true", "persistence true", f"persistence_location {home}/", "queue_qos0_messages true"]
        lines += ["max_queued_messages 0", "set_tcp_nodelay true", "log_dest stderr", *settings]
        lines += [f"log_type {kind}" for kind in ("error", "warning", "notice", "subscribe")]
        lines += ["user root"] * (os.getuid() == 0) + [f"listener {port} 127.0.0.1", "allow_anonymous true"]
        if keys:
            subprocess.run(["mosquitto_passwd", "-c", "-b", home / "users", USER, PASSWORD], check=True)
            (home / "rights").write_text(f"user {USER}\ntopic open/#\n")
            lines += [f"listener {self.secure_port} 127.0.0.1", f"password_file {home}/users", f"acl_file {home}/rights"]
            lines += [f"cafile {keys.home}/ca.pem", f"certfile {keys.home}/server.pem", f"keyfile {keys.home}/server.key"]
            lines += ["require_certificate true"]
        (home / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        super().__init__(["/usr/sbin/mosquitto", "-c", home / "mosquitto.conf"], port, home / "mosquitto.log")
        self.uri = f"tcp://127.0.0.1:{port}"

    def __enter__(self) -> Mosquitto:
        self.start()
        return self

    def save(self) -> None:
        self.store.unlink(missing_ok=True)
        self.process.send_signal(signal.SIGUSR1)
        until("Mosquitto to save its sessions", self.store.exists)

    def wait_for_subscribers(self, topic_filter: str, count: int = 1) -> None:
        """Waits until that filter has been subscribed to so many times."""
        until(f"a subscription to {topic_filter}", lambda: self.log.read_text().count(f" {topic_filter}\n") >= count)

    def publish(self, topic: str, payloads: Iterable[bytes], qos: int = 1, **options: Any) -> None:
        """Returns when the broker has them all."""
        with Client(self) as client:
            for payload in payloads:
                client.publish(topic, payload, qos, **options)


class Client:
    """It speaks version 5, keeps what it is sent, and resumes its session if it has a name and the broker comes back."""

    def __init__(self, broker: Mosquitto, topic_filter: str | None = None, qos: int = 2, name: str = "") -> None:
        self.broker, self.topic_filter, self.qos, self.name = broker, topic_filter, qos, name
        self.messages: list[paho.MQTTMessage] = []
        self.paho = paho.Client(CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5)
        self.paho.on_message = lambda _client, _data, message: self.messages.append(message)

    def __enter__(self) -> Client:
        answers: list[object] = []
        self.paho.on_connect = self.paho.on_subscribe = lambda *answer: answers.append(answer)
        session = properties("CONNECT", SessionExpiryInterval=3600 if self.name else 0)
        self.paho.reconnect_delay_set(1, 1)
        self.paho.connect("127.0.0.1", self.broker.port, clean_start=not self.name, properties=session)
        self.paho.loop_start()
        until("a connection", lambda: answers)
        if self.topic_filter:
            self.paho.subscribe(self.topic_filter, options=SubscribeOptions(self.qos, retainAsPublished=True))
            until("a subscription", lambda: answers[1:])
        return self

    def __exit__(self, *_: object) -> None:
        self.paho.disconnect()
        self.paho.loop_stop()

    def publish(self, topic: str, payload: bytes, qos: int = 1, **options: Any) -> None:
        sending = self.paho.publish(topic, payload, qos, **options)
        sending.wait_for_publish(PATIENCE_SECONDS)
        if not sending.is_published():
            raise Failure(f"the broker did not take a message for {topic}")

    def wait(self, topic: str, count: int) -> list[paho.MQTTMessage]:
        """At least so many messages of a topic."""
        until(f"{count} messages of {topic}", lambda: sum(it.topic == topic for it in self.messages) >= count)
        return [message for message in self.messages if message.topic == topic]


def properties(packet: str, **values: object) -> Properties:
    made = Properties(getattr(PacketTypes, packet))  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(made, name, value)
    return made
