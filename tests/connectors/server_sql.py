"""Private PostgreSQL and MariaDB servers and an SQLite file, each with a client that is not Penstock's."""

from __future__ import annotations

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import psycopg
import pymysql
from node import Failure, free_port
from rig import Daemon, Keys, until

# `USER` needs `PASSWORD`. `HOLDER` needs it too, with TLS and a client's certificate.
USER, HOLDER, PASSWORD = "penstock", "holder", "sql-secret"
ERRORS = (psycopg.Error, pymysql.Error)


class Database:
    name: str
    url: str

    def connect(self) -> Any:
        """A connection on which each statement commits."""
        raise NotImplementedError

    def run(self, *statements: str) -> list[tuple[Any, ...]]:
        """The rows of the last."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def pool(self, parameters: str = "", **properties: Any) -> dict[str, Any]:
        """A service for it. An underscore in a property's name is a space."""
        own = {"Database Connection URL": f"{self.url}?{parameters}", "Database User": USER, "Password": PASSWORD}
        named = {name.replace("_", " "): value for name, value in properties.items()}
        return {"type": "DBCPConnectionPool", "properties": {**own, "Max Wait Time": "60 sec", **named}}


class Sqlite(Database):
    name = "sqlite"

    def __init__(self, path: Path) -> None:
        self.path, self.url = path, f"jdbc:sqlite:{path}"
        self.run("PRAGMA journal_mode = WAL")

    def connect(self) -> Any:
        return sqlite3.connect(self.path, timeout=60, isolation_level=None)


class Server(Database):
    """It has the database `test`, and runs within a `with` block. As root, it becomes the user of Debian's package."""

    account: str
    scheme: str
    daemon: Daemon

    def __init__(self, keys: Keys | None = None) -> None:
        self.keys, self.port = keys, free_port()
        self.url = f"jdbc:{self.scheme}://127.0.0.1:{self.port}/test"

    def __enter__(self) -> Self:
        # The server's user cannot enter pytest's folders.
        self.home = Path(tempfile.mkdtemp(prefix=f"penstock-{self.name}-"))
        self.options: dict[str, Any] = {"cwd": self.home, **({"user": self.account} if os.getuid() == 0 else {})}
        for name in ("ca.pem", "server.pem", "server.key") if self.keys else ():
            assert self.keys
            shutil.copy(self.keys.home / name, self.home)
        for path in [self.home, *self.home.iterdir()] if os.getuid() == 0 else []:
            shutil.chown(path, self.account)
        self.daemon = Daemon(self.prepare(), self.port, self.home / "log", **self.options)
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.home)

    def prepare(self) -> Sequence[str | Path]:
        """Makes the data directory, and gives the server's command."""
        raise NotImplementedError

    def call(self, *command: str | Path, **options: Any) -> None:
        done = subprocess.run(command, capture_output=True, **self.options, **options)
        if done.returncode:
            raise Failure(f"{command[0]} failed: {done.stderr.decode()[-2000:]}")

    def start(self) -> None:
        def answers() -> bool:
            try:
                return bool(self.run("SELECT 1"))
            except ERRORS:
                return False

        self.daemon.start()
        until(f"{self.name} to answer", answers)

    def kill(self) -> None:
        self.daemon.kill()


class Postgres(Server):
    name = account = "postgres"
    scheme = "postgresql"
    database = "test"

    def prepare(self) -> Sequence[str | Path]:
        programs, data = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent, self.home / "data"
        self.call(programs / "initdb", "-D", data, "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync")
        users = "".join(f"CREATE USER {name} SUPERUSER PASSWORD '{PASSWORD}'\n" for name in (USER, HOLDER))
        self.call(programs / "postgres", "--single", "-D", data, "postgres", input=f"{users}CREATE DATABASE test\n".encode())
        rules = [f"hostssl all {HOLDER} all scram-sha-256 clientcert=verify-ca"] * bool(self.keys)
        rules += [f"host all {HOLDER} all reject", f"host all {USER} all scram-sha-256", "host all all all trust"]
        (data / "pg_hba.conf").write_text("\n".join(rules))
        settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]
        settings += ["shared_buffers=16MB", "dynamic_shared_memory_type=mmap"]
        if self.keys:
            settings += ["ssl=on", "ssl_ca_file=../ca.pem", "ssl_cert_file=../server.pem", "ssl_key_file=../server.key"]
        return [programs / "postgres", "-D", data, *(f"--{setting}" for setting in settings)]

    def connect(self) -> Any:
        place = f"host=127.0.0.1 port={self.port} dbname={self.database} user=postgres sslmode=disable"
        return psycopg.connect(place, autocommit=True)

    def __exit__(self, *_: object) -> None:
        # Only so does it give back its shared memory.
        self.daemon.process.send_signal(signal.SIGQUIT)
        self.daemon.process.wait()
        super().__exit__()


class Mariadb(Server):
    name = "mariadb"
    account = scheme = "mysql"

    def prepare(self) -> Sequence[str | Path]:
        shared = ["--no-defaults", f"--datadir={self.home}/data", "--innodb-log-file-size=16M", "--innodb-buffer-pool-size=16M"]
        self.call("mariadb-install-db", *shared, "--skip-test-db", "--innodb-flush-method=nosync")
        lines = ["CREATE DATABASE IF NOT EXISTS test CHARACTER SET utf8mb4;"]
        lines += [f"GRANT ALL ON *.* TO {USER} IDENTIFIED BY '{PASSWORD}';"]
        lines += [f"GRANT ALL ON *.* TO {HOLDER} IDENTIFIED BY '{PASSWORD}' REQUIRE X509;"]
        (self.home / "start.sql").write_text("\n".join(lines) + "\n")
        own = [f"port={self.port}", "bind-address=127.0.0.1", f"socket={self.home}/socket", f"init-file={self.home}/start.sql"]
        own += ["skip-name-resolve", "innodb-flush-log-at-trx-commit=2"]
        if self.keys:
            own += [f"ssl-ca={self.home}/ca.pem", f"ssl-cert={self.home}/server.pem", f"ssl-key={self.home}/server.key"]
        return ["/usr/sbin/mariadbd", *shared, *(f"--{setting}" for setting in own)]

    def connect(self) -> Any:
        place: dict[str, Any] = {"host": "127.0.0.1", "port": self.port, "database": "test"}
        return pymysql.connect(**place, user=USER, password=PASSWORD, autocommit=True, ssl_disabled=True)
