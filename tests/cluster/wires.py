"""Relays on loopback that can be cut: they then hold back what goes over TCP, and lose what goes over UDP."""

from __future__ import annotations

import itertools
import os
import random
import select
import socket
import threading
from contextlib import suppress

Address = tuple[str, int]

# A port lies unused while its node is down, so tests that run side by side each have their own.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
BLOCKS = itertools.count(random.SystemRandom().randrange(2000))


def free_ports() -> int:
    """The first of four ports that are free on TCP and UDP, and that this run has not been given before."""
    while True:
        first = 23_000 + 4 * (next(BLOCKS) % (2000 // WORKERS) * WORKERS + WORKER)
        places = itertools.product(("127.0.0.1", "127.0.0.2"), range(first, first + 4))
        with suppress(OSError):
            for place, kind in itertools.product(places, (socket.SOCK_STREAM, socket.SOCK_DGRAM)):
                with socket.socket(type=kind) as probe:
                    probe.bind(place)
            return first


class Wires:
    def __init__(self) -> None:
        self.whole, self.closed = threading.Event(), threading.Event()
        self.whole.set()

    def close(self) -> None:
        self.closed.set()
        self.whole.set()

    def tcp(self, near: Address, far: Address) -> None:
        threading.Thread(target=self.accept, args=[socket.create_server(near), far], daemon=True).start()

    def udp(self, near: Address, far: Address) -> None:
        front = socket.socket(type=socket.SOCK_DGRAM)
        front.bind(near)
        threading.Thread(target=self.pass_datagrams, args=[front, far], daemon=True).start()

    def accept(self, listener: socket.socket, far: Address) -> None:
        with listener:
            while not self.closed.is_set():
                if select.select([listener], [], [], 0.2)[0]:
                    threading.Thread(target=self.pass_stream, args=[listener.accept()[0], far], daemon=True).start()

    def pass_stream(self, one: socket.socket, far: Address) -> None:
        with one, suppress(OSError), socket.create_connection(far) as other:
            for end in (one, other):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.closed.is_set():
                for end in select.select([one, other], [], [], 0.2)[0]:
                    self.whole.wait()
                    if not (data := end.recv(1 << 16)):
                        return
                    (other if end is one else one).sendall(data)

    def pass_datagrams(self, front: socket.socket, far: Address) -> None:
        backs: dict[Address, socket.socket] = {}
        while not self.closed.is_set():
            for end in select.select([front, *backs.values()], [], [], 0.2)[0]:
                data, sender = end.recvfrom(1 << 16)
                if not self.whole.is_set():
                    continue
                if end is not front:
                    front.sendto(data, next(client for client, back in backs.items() if back is end))
                    continue
                if sender not in backs:
                    backs[sender] = socket.socket(type=socket.SOCK_DGRAM)
                    backs[sender].bind(("127.0.0.1", 0))
                backs[sender].sendto(data, far)
        for end in (front, *backs.values()):
            end.close()
