"""aiosmtpd in a process of its own, which this file runs. It writes each message down before it says that it has it."""

from __future__ import annotations

import asyncio
import email
import email.policy
import json
import os
import sys
import uuid
from email.message import EmailMessage
from pathlib import Path
from typing import Any, NamedTuple

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session
from node import free_port
from relay import server_context
from rig import Daemon

USER, PASSWORD = "ann", "mail-word-4711"


class Mail(NamedTuple):
    # `sender`, `recipients`, `hello`, `tls` and `login`.
    envelope: dict[str, Any]
    message: EmailMessage


class MailServer(Daemon):
    """`plain` has no TLS and no login. `starttls` demands both, with LOGIN, and so does `implicit`, with PLAIN."""

    def __init__(self, home: Path, manner: str, keys: Path) -> None:
        self.box, port = home / manner, free_port()
        self.box.mkdir()
        self.read: dict[Path, Mail] = {}
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONDONTWRITEBYTECODE": "1"}
        super().__init__([sys.executable, __file__, str(port), self.box, keys], port, home / f"{manner}.log", env=environment)

    def mails(self) -> list[Mail]:
        for path in set(self.box.glob("[!.]*")) - self.read.keys():
            envelope, _, content = path.read_bytes().partition(b"\n")
            self.read[path] = Mail(json.loads(envelope), email.message_from_bytes(content, policy=email.policy.default))
        return list(self.read.values())


class Postman:
    def __init__(self, box: Path) -> None:
        self.box = box

    async def handle_RCPT(self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]) -> str:
        if address.startswith("nobody@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        assert envelope.original_content and server.transport
        if b"Subject: spam" in envelope.original_content:
            return "554 not wanted"
        about = {"sender": envelope.mail_from, "recipients": envelope.rcpt_tos, "hello": session.host_name}
        security = {"tls": bool(server.transport.get_extra_info("ssl_object")), "login": bool(session.authenticated)}
        (self.box / ".new").write_bytes(json.dumps({**about, **security}).encode() + b"\n" + envelope.original_content)
        (self.box / ".new").rename(self.box / uuid.uuid4().hex)
        return "250 OK"


def authenticate(server: SMTP, session: Session, envelope: Envelope, mechanism: str, given: Any) -> AuthResult:
    return AuthResult(success=(given.login, given.password) == (USER.encode(), PASSWORD.encode()), handled=False)


async def serve(port: int, box: Path, keys: Path) -> None:
    login, tls = {"authenticator": authenticate, "auth_required": True}, server_context(keys)
    manners: dict[str, dict[str, Any]] = {
        "plain": {},
        "starttls": {**login, "tls_context": tls, "require_starttls": True, "auth_exclude_mechanism": ["PLAIN"]},
        "implicit": {**login, "auth_require_tls": False, "auth_exclude_mechanism": ["LOGIN"]},
    }

    def connection() -> SMTP:
        return SMTP(Postman(box), hostname="localhost", **manners[box.name])

    await asyncio.get_running_loop().create_server(connection, "127.0.0.1", port, ssl=tls if box.name == "implicit" else None)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])))
