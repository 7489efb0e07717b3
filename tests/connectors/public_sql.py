"""The public flows that use a database. All are PostgreSQL's, whose server here trusts the users that they name."""

from __future__ import annotations

import json
from http.server import BaseHTTPRequestHandler

from flows_runs import TESTKIT, attributes, flow
from flows_stage import Stage, same
from server_mqtt import Mosquitto
from server_sql import Postgres


def prepare(stage: Stage, database: str, *statements: str) -> Postgres:
    server = stage.cleanup.enter_context(Postgres())
    server.run("CREATE USER admin SUPERUSER", "CREATE USER postgresadmin SUPERUSER", "CREATE DATABASE tsdb")
    server.database = database
    server.run(*statements)
    return server


@flow(f"{TESTKIT}ListDatabaseTables.xml")
def list_tables(stage: Stage) -> None:
    """each table is logged, also one that is made later, and a view is not"""
    server = prepare(stage, "test", "CREATE TABLE first (n int)", "CREATE VIEW seen AS SELECT 1")
    stage.start({"127.0.0.1:5432": f"127.0.0.1:{server.port}"})
    stage.until("a table", lambda: stage.logged("LogAttribute"))
    server.run("CREATE TABLE second (n int)")
    stage.until("another", lambda: stage.logged("LogAttribute")[1:])
    same([attributes(entry)["db.table.fullname"] for entry in stage.logged("LogAttribute")], ["public.first", "public.second"])


@flow("stackabletech__demos__DownloadAndWriteToDB.json")
def load_a_download(stage: Stage) -> None:
    """a CSV file is downloaded into one table, and copied to another"""
    names = ["timesecs", "coppm", "humidity", "temperature", "flowrate", "heatervoltage", *(f"r{n}" for n in range(1, 15))]
    rows = [tuple(row + place / 4 for place in range(len(names))) for row in range(5000)]
    body = "\n".join(",".join(map(str, row)) for row in [names, *rows]).encode()
    columns = ", ".join(f"{name} float8 NOT NULL" for name in names)
    tables = f"CREATE TABLE conditions_temp ({columns})", f"CREATE TABLE conditions (time timestamptz, {columns})"
    server = prepare(stage, "tsdb", *tables)

    class Download(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    download = {"https://127.0.0.1/repository": f"http://127.0.0.1:{stage.serve(Download)}/repository"}
    stage.start({"127.0.0.1[[ NAMESPACE ]].svc.cluster.local:5432": f"127.0.0.1:{server.port}", **download})
    stage.until("the copy", lambda: server.run("SELECT 1 FROM conditions LIMIT 1"))
    same(server.run(f"SELECT {', '.join(names)} FROM conditions ORDER BY time"), rows)


@flow("romeokienzler__rumadi__NiFi_Flow.json")
def store_messages(stage: Stage) -> None:
    """each reading in an MQTT message becomes a row"""
    server = prepare(stage, "postgres", "CREATE SCHEMA rumadi", "CREATE TABLE rumadi.data (device_id text, temperature numeric)")
    broker = stage.cleanup.enter_context(Mosquitto(stage.scratch / "broker"))
    stage.start({"127.0.0.1:5432": f"127.0.0.1:{server.port}", "127.0.0.1:1883": f"127.0.0.1:{broker.port}"})
    broker.wait_for_subscribers("rumadi")
    readings = [{"deviceId": name, "temperature": 20.5, "other": 1} for name in ("a", "b'", "c")]
    broker.publish("rumadi", [json.dumps(readings[0]).encode(), json.dumps(readings[1:]).encode()], 2)
    stage.until("three rows", lambda: server.run("SELECT * FROM rumadi.data")[2:])
    same(server.run("SELECT * FROM rumadi.data ORDER BY 1"), [("a", 20.5), ("b'", 20.5), ("c", 20.5)])
