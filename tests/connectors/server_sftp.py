"""Private SFTP servers: OpenSSH for keys, and AsyncSSH, which this file runs, for passwords and for odd manners."""

from __future__ import annotations

import asyncio
import getpass
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import asyncssh
from node import free_port
from rig import Daemon

PASSWORD, PASSPHRASE = "open-sesame-4711", "key-words-0815"


def make_key(path: Path, kind: str = "ed25519", passphrase: str = "") -> str:
    """Gives the public key."""
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-C", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


class OpenSsh(Daemon):
    """It lets in the user that runs it, with the keys `user` and `locked`, and logs what it flushes to `sftp.log`."""

    def __init__(self, home: Path) -> None:
        self.home, port = home, free_port()
        self.host_keys = {kind: make_key(home / f"host-{kind}", kind) for kind in ("ed25519", "ecdsa")}
        (home / "authorized").write_text(f"{make_key(home / 'user')}\n{make_key(home / 'locked', 'rsa', PASSPHRASE)}\n")
        (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {self.host_keys['ed25519']}\n")
        settings = f"""
            ListenAddress 127.0.0.1:{port}
            HostKey {home}/host-ed25519
            HostKey {home}/host-ecdsa
            AuthorizedKeysFile {home}/authorized
            AllowUsers {getpass.getuser()}
            AuthenticationMethods publickey
            DisableForwarding yes
            PidFile none
            StrictModes no
            UsePAM no
            MaxStartups 100
            LogLevel DEBUG1
            SetEnv HOME={home}
            Subsystem sftp /usr/lib/openssh/sftp-server -e -l VERBOSE 2>>{home}/sftp.log
        """
        (home / "config").write_text(settings)
        super().__init__(["/usr/sbin/sshd", "-D", "-e", "-f", home / "config"], port, home / "log")

    def login(self) -> dict[str, Any]:
        files = {"Private Key Path": str(self.home / "user"), "Host Key File": str(self.home / "known_hosts")}
        return {
            "Hostname": "127.0.0.1",
            "Port": self.port,
            "Username": getpass.getuser(),
            "Strict Host Key Checking": True,
            **files,
        }


class AsyncSsh(Daemon):
    """It serves `root` to `ann` by a password, and to `dialogue` by the same as an answer to a prompt."""

    def __init__(self, home: Path) -> None:
        self.root, self.key, port = home / "root", home / "host", free_port()
        self.root.mkdir()
        make_key(self.key)
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONDONTWRITEBYTECODE": "1"}
        super().__init__([sys.executable, __file__, str(port), self.key, self.root], port, home / "log", env=environment)

    def login(self) -> dict[str, Any]:
        return {"Hostname": "127.0.0.1", "Port": self.port, "Username": "ann", "Password": PASSWORD}


class Doorman(asyncssh.SSHServer):
    def begin_auth(self, username: str) -> bool:
        self.user = username
        return True

    def password_auth_supported(self) -> bool:
        return self.user != "dialogue"

    def validate_password(self, username: str, password: str) -> bool:
        print(f"password of {username}", flush=True)
        return password == PASSWORD

    def kbdint_auth_supported(self) -> bool:
        return self.user == "dialogue"

    def get_kbdint_challenge(self, username: str, lang: str, submethods: str) -> tuple[str, str, str, list[tuple[str, bool]]]:
        return "", "", "", [("Password:", False)]

    def validate_kbdint_response(self, username: str, responses: Any) -> bool:
        return list(responses) == [PASSWORD]


class OddFiles(asyncssh.SFTPServer):
    """It reads less than it is asked, lists a name that leads elsewhere, and treats some files as their names say."""

    def open(self, path: bytes, pflags: int, attrs: asyncssh.SFTPAttrs) -> Any:
        if path.endswith(b"denied"):
            raise asyncssh.SFTPPermissionDenied("not for you")
        return super().open(path, pflags, attrs)

    async def read(self, file_obj: Any, offset: int, size: int) -> bytes:
        if file_obj.name.endswith(b"stalling"):
            await asyncio.Event().wait()
        if file_obj.name.endswith(b"growing"):
            with open(file_obj.name, "ab") as end:
                end.write(b"+")
        return os.pread(file_obj.fileno(), min(size, 10_000), offset)

    async def scandir(self, path: bytes) -> AsyncIterator[asyncssh.SFTPName[bytes]]:
        yield asyncssh.SFTPName(b"../outside", attrs=asyncssh.SFTPAttrs(permissions=0o100644, size=1, mtime=1, atime=1))
        async for name in super().scandir(path):
            yield name


async def serve(port: int, key: str, root: str) -> None:
    def files(channel: asyncssh.SSHServerChannel[bytes]) -> OddFiles:
        return OddFiles(channel, chroot=root.encode())

    await asyncssh.listen("127.0.0.1", port, server_host_keys=[key], server_factory=Doorman, sftp_factory=files, config=None)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), sys.argv[2], sys.argv[3]))
