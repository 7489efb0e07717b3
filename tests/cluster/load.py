"""Work for a cluster while things go wrong, and the check that none of it was lost."""

from __future__ import annotations

import threading
from itertools import count

from nodes import Cluster, Member
from rig import until


class Load:
    """Posts to every node, up or not, and adds lines to the primary's file, until its `with` block ends."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.ended = cluster, threading.Event()
        self.acknowledged: dict[Member, list[str]] = {member: [] for member in cluster}
        self.threads = [threading.Thread(target=self.post, args=[member]) for member in cluster]
        self.threads.append(threading.Thread(target=self.append))

    def __enter__(self) -> Load:
        for thread in self.threads:
            thread.start()
        self.goes_on()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.ended.set()
        for thread in self.threads:
            thread.join()
        if failure is None:
            self.check()

    def post(self, member: Member) -> None:
        for number in count():
            if self.ended.wait(0.01):
                return
            if member.post(text := f"post {number} to {member.name}"):
                self.acknowledged[member].append(text)

    def append(self) -> None:
        while not self.ended.wait(0.1):
            self.cluster.append(2)

    def goes_on(self, *members: Member) -> None:
        """Waits until these nodes, or all, have each acknowledged more and stored more."""
        goals = [(it, len(self.acknowledged[it]) + 20, len(it.stored()) + 20) for it in members or self.cluster]
        until(
            "data to flow",
            lambda: all(len(self.acknowledged[it]) > posts and len(it.stored()) > files for it, posts, files in goals),
        )

    def check(self) -> None:
        """Each post arrives exactly once, and each line at least once."""
        wanted = {text for texts in self.acknowledged.values() for text in texts}
        until("every acknowledged post", lambda: wanted <= self.cluster.stored().keys())
        repeats = len(self.cluster.readers(range(1, self.cluster.lines + 1))) - self.cluster.lines
        until("the queues to drain", lambda: not any(member.held() for member in self.cluster if member.process.poll() is None))
        assert [text for text, times in self.cluster.stored().items() if times > 1 and text.startswith("post")] == []
        print(f"{len(wanted)} posts, and {self.cluster.lines} lines of which {repeats} were read again")
