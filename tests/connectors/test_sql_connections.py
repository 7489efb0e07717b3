"""The SQL components' connections: URLs, TLS, the pool, timeouts, and what survives a kill."""

import json
import os
import signal
import subprocess
import threading
from contextlib import closing, suppress

import pytest
from bench_sql import POOL, QUICK, SqlBench
from rig import Keys, Sender, descendants, expect_all, until
from server_sql import ERRORS, HOLDER, PASSWORD, Mariadb, Postgres, Sqlite


@pytest.fixture(scope="module")
def postgres(keys):
    with Postgres(keys) as server:
        yield server


@pytest.fixture(scope="module")
def mariadb(keys):
    with Mariadb(keys) as server:
        yield server


@pytest.fixture(params=["postgres", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param)


def test_urls(penstock, tmp_path):
    bench = SqlBench(penstock, Sqlite(tmp_path / "test.db"))
    cases = {
        "jdbc:oracle:thin:me/hidden@127.0.0.1": ("unsupported", "`oracle`"),
        "jdbc:sqlserver://127.0.0.1;password=hidden": ("unsupported", "`sqlserver`"),
        "postgres://me:hidden@127.0.0.1/db": ("invalid", "jdbc:postgresql:"),
        "jdbc:postgresql://me:hidden@127.0.0.1/db": ("invalid", "only hosts"),
        "jdbc:postgresql://127.0.0.1:99999/db": ("invalid", "port"),
        "jdbc:postgresql://127.0.0.1/db?password=hidden&socketFactory=x": ("unsupported", "`socketFactory`"),
        "jdbc:postgresql://127.0.0.1/db?sslmode=maybe": ("unsupported", "`sslmode`"),
        f"jdbc:postgresql://127.0.0.1/db?sslrootcert={tmp_path}/none": ("environment", "cannot read"),
        "jdbc:mysql://127.0.0.1/db?allowLoadLocalInfile=true": ("unsupported", "`allowLoadLocalInfile`"),
        "jdbc:mysql:replication://127.0.0.1/db": ("unsupported", "mode"),
        "jdbc:sqlite::memory:": ("unsupported", "must be a file"),
        "jdbc:postgresql://127.0.0.1:1,[::1]:1/db?tcpKeepAlive=true&reWriteBatchedInserts=true&ssl": None,
        "jdbc:mariadb://127.0.0.1:1/db?useUnicode=true&characterEncoding=UTF-8&serverTimezone=GMT%2B8": None,
        f"jdbc:sqlite:{tmp_path}/never.db?journal_mode=WAL&busy_timeout=10": None,
    }
    for number, url in enumerate(cases):
        bench.services[f"P{number}"] = {"type": "DBCPConnectionPool", "properties": {"Database Connection URL": url}}
        bench.takes(f"Use{number}", "PutSQL", {}, f"P{number}")
    problems = {name.rpartition("/")[2]: problem for name, problem in bench.problems().items()}
    for number, (url, wanted) in enumerate(cases.items()):
        kind, message = problems.get(f"P{number}", (None, ""))
        assert (kind, wanted[1] in message) == (wanted[0], True) if wanted else kind is None, url
    assert "hidden" not in str(problems) and not (tmp_path / "never.db").exists()


def test_tls_and_passwords(penstock, server, keys, tmp_path):
    stranger, bench = Keys(tmp_path), SqlBench(penstock, server)
    ours, theirs, holder = keys.home / "ca.pem", stranger.home / "ca.pem", {"Database_User": HOLDER}
    export = ["openssl", "pkcs12", "-export", "-in", "client.pem", "-inkey", "client.key", "-passout", "pass:store-secret"]
    subprocess.run([*export, "-out", tmp_path / "client.p12"], cwd=keys.home, check=True)
    export = ["openssl", "pkcs12", "-export", "-nokeys", "-in", ours, "-passout", "pass:trust-secret"]
    subprocess.run([*export, "-out", tmp_path / "trust.p12"], check=True)
    # What each pool comes to: whether it is encrypted, or a part of its error.
    if server.name == "postgres":
        probe = "SELECT ssl AS secure FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        files = f"sslcert={keys.home}/client.pem&sslkey={keys.home}/client.key"
        cases = [
            (server.pool("sslmode=disable"), False),
            (server.pool("sslmode=require"), True),
            (server.pool(f"sslmode=verify-ca&sslrootcert={ours}"), True),
            (server.pool(f"ssl=true&sslrootcert={ours}&{files}", **holder), True),
            (server.pool(f"sslkey={tmp_path}/client.p12", **holder, **{"SENSITIVE.sslpassword": "store-secret"}), True),
            (server.pool(f"sslmode=verify-full&sslrootcert={theirs}"), "certificate"),
            (server.pool(f"sslmode=verify-ca&sslrootcert={theirs}"), "certificate"),
            (server.pool(f"sslmode=require&sslrootcert={theirs}"), "certificate"),
            (server.pool("ssl=true"), "certificate"),
            (server.pool("sslmode=require", **holder), "client certificate"),
            (server.pool(Password="wrong-secret"), "password authentication failed"),
        ]
    else:
        probe = "SELECT variable_value <> '' AS secure FROM information_schema.session_status WHERE variable_name = 'SSL_CIPHER'"
        files = f"clientCertificateKeyStoreUrl=file:{tmp_path}/client.p12&clientCertificateKeyStorePassword=store-secret"
        cases = [
            (server.pool("useSSL=false"), False),
            (server.pool(f"sslMode=VERIFY_CA&trustStore={tmp_path}/trust.p12&trustStorePassword=trust-secret"), True),
            (server.pool("useSSL=true&requireSSL=true"), True),
            (server.pool(f"sslMode=VERIFY_IDENTITY&trustCertificateKeyStoreUrl=file:{ours}&{files}", **holder), True),
            (server.pool(Database_Connection_URL=server.url.replace("mysql", "mariadb")), False),
            (server.pool(f"sslMode=verify-full&serverSslCert={theirs}"), "certificate"),
            (server.pool("useSSL=true&verifyServerCertificate=true"), "certificate"),
            (server.pool("sslMode=REQUIRED", **holder), "Access denied"),
            (server.pool(Password="wrong-secret"), "Access denied"),
        ]
    cases += [
        ({**server.pool(), "type": "HikariCPConnectionPool"}, True),
        (server.pool(f"password={PASSWORD}", Password=None), True),
    ]
    for number, (pool, _) in enumerate(cases):
        bench.services[f"P{number}"] = pool
        bench.polls(f"Case{number}x", "ExecuteSQLRecord", {"SQL Query": probe}, f"P{number}", schedule="1 hour")
    bench.start()
    for number, (_, wanted) in enumerate(cases):
        if isinstance(wanted, str):
            bench.wait_for_log(f"Case{number}x", "cannot connect", wanted)
        else:
            assert bench.records(f"Case{number}x", 1) == [{"secure": wanted}], number
    assert "-secret" not in penstock.log()


@pytest.mark.parametrize(("kind", "parameter"), [(Postgres, "sslmode=require"), (Mariadb, "sslMode=REQUIRED")])
def test_a_server_without_tls_is_refused_if_tls_is_required(penstock, kind, parameter):
    with kind() as plain:
        bench = SqlBench(penstock, plain)
        bench.services["Strict"] = plain.pool(parameter)
        bench.polls("Query", "ExecuteSQL", {"SQL Query": "SELECT 1 AS n"}, "Strict")
        bench.start()
        bench.wait_for_log("Query", "cannot connect", "TLS" if kind is Postgres else "SSL")


@pytest.mark.parametrize("kind", [Postgres, Mariadb])
def test_a_certificate_for_another_host(penstock, kind, tmp_path):
    keys = Keys(tmp_path)
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    keys.make("server", *signed, "-addext", "subjectAltName=DNS:elsewhere.invalid")
    with kind(keys) as misnamed:
        bench = SqlBench(penstock, misnamed)
        trust = f"{'sslrootcert' if kind is Postgres else 'serverSslCert'}={tmp_path}/ca.pem"
        for mode in ("verify-ca", "verify-full"):
            bench.services[f"{mode} pool"] = misnamed.pool(f"sslmode={mode}&{trust}")
            bench.polls(mode, "ExecuteSQLRecord", {"SQL Query": "SELECT 1 AS n"}, f"{mode} pool", schedule="1 hour")
        bench.start()
        bench.wait_for_log("verify-full", "not valid for name")
        if kind is Postgres:
            assert bench.records("verify-ca", 1) == [{"n": 1}]
        else:
            bench.wait_for_log("verify-ca", "not valid for name")


def test_provenance_names_the_database_without_its_parameters(penstock, postgres):
    bench = SqlBench(penstock, postgres)
    bench.services["Pool"] = postgres.pool(f"password={PASSWORD}")
    bench.polls("Source", "ExecuteSQL", {"SQL Query": "SELECT 1 AS n"}, schedule="1 hour")
    bench.takes("Fetch", "ExecuteSQL", {})
    bench.takes("Send", "PutSQL", {})
    bench.start()
    bench.wait("Source", 1)
    for name in ("Fetch", "Send"):
        bench.ask(name, "SELECT 1 AS n")
    bench.stop()
    command = [penstock.program, "inspect", "events", "--data", penstock.home / "data"]
    events = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    named = [line for line in events.splitlines() if f'"{postgres.url}"' in line]
    assert [sum(f'"{kind}"' in line for line in named) for kind in ("RECEIVE", "FETCH", "SEND")] == [1, 1, 1]
    assert PASSWORD not in events


def test_the_pool(penstock, postgres):
    bench = SqlBench(penstock, postgres)
    sweeps = {"Time_Between_Eviction_Runs": "20 ms"}
    for name, properties in {
        "reused": {},
        "brief": {"Maximum_Connection_Lifetime": "1 ms"},
        "unkept": {"Maximum_Idle_Connections": 0},
        "evicted": {**sweeps, "Minimum_Evictable_Idle_Time": "50 ms"},
        "soft": {**sweeps, "Soft_Minimum_Evictable_Idle_Time": "50 ms"},
        "ready": {**sweeps, "Minimum_Idle_Connections": 3},
        "checked": {"Validation_Query": "SELECT * FROM gate;"},
        "single": {"Max_Total_Connections": 1, "Max_Wait_Time": "10 ms"},
    }.items():
        bench.services[f"{name} pool"] = postgres.pool(f"ApplicationName={name}", **properties)
        bench.takes(name, "ExecuteSQLRecord", {}, f"{name} pool", **{"concurrent-tasks": 2})
    bench.start()

    def backend(name):
        return json.loads(bench.ask(name, "SELECT pg_backend_pid() AS id").content)[0]["id"]

    def count(name):
        return len(postgres.run(f"SELECT 1 FROM pg_stat_activity WHERE application_name = '{name}'"))

    assert backend("reused") == backend("reused")
    assert backend("brief") != backend("brief") and backend("unkept") != backend("unkept")
    killed = backend("reused")
    postgres.run(f"SELECT pg_terminate_backend({killed}, 60000)")
    assert backend("reused") != killed
    for name, left in (("evicted", 0), ("soft", 0), ("ready", 3)):
        backend(name)
        until(f"{left} connections of {name}", lambda name=name, left=left: count(name) == left)
    bench.ask("reused", "COPY pg_catalog.pg_description FROM STDIN", to="failure")
    assert backend("reused") == backend("reused")
    bench.post("checked", b"SELECT 1")
    bench.wait_for_log("checked", "`Validation Query` fails")
    postgres.run("CREATE TABLE gate (n int)")
    bench.wait("checked", 1)
    with closing(postgres.connect()) as other:
        other.execute("SELECT pg_advisory_lock(1)")
        for _ in "12":
            bench.post("single", b"SELECT pg_advisory_xact_lock(1)")
        bench.wait_for_log("single", "no connection came free")
        until("the one connection", lambda: count("single") == 1)
    bench.wait("single", 2)


def test_timeouts(penstock, server):
    server.run("CREATE TABLE locked (id int PRIMARY KEY)")
    is_postgres, bench = server.name == "postgres", SqlBench(penstock, server)
    second = 1 if is_postgres else 1000
    sleep = "SELECT pg_sleep({}) AS z" if is_postgres else "SELECT sleep({}) AS z"
    running = "pg_stat_activity WHERE state = 'active' AND query" if is_postgres else "information_schema.processlist WHERE info"
    bench.services["Wary"], bench.services["Hasty"] = (
        server.pool(f"connectTimeout={2 * second}"),
        server.pool(f"socketTimeout={second}"),
    )
    bench.takes("Slow", "ExecuteSQL", {"Max Wait Time": "1 sec"})
    bench.takes("Blocked", "PutDatabaseRecord", {"Table Name": "locked", "Statement Type": "INSERT", "Max Wait Time": "1 sec"})
    bench.takes("Socket", "PutSQL", {}, "Hasty")
    bench.takes("Silent", "PutSQL", {}, "Wary")
    bench.start()
    with closing(server.connect()) as other:
        for statement in ("BEGIN", "INSERT INTO locked VALUES (1)"):
            other.cursor().execute(statement)
        bench.post("Slow", sleep.format(600).encode())
        bench.post("Blocked", b'{"id": 1}')
        bench.post("Socket", b"INSERT INTO locked VALUES (1)")
        bench.post("Silent", sleep.format(700).encode())
        assert "did not answer" in bench.wait("Slow", 1, "failure")[0].attributes["executesql.error.message"]
        assert "did not answer" in bench.wait("Blocked", 1, "retry")[0].attributes["putdatabaserecord.error"]
        assert "did not answer" in bench.wait("Socket", 1, "retry")[0].attributes["error.message"]
    until("the query to be cancelled", lambda: not server.run(f"SELECT 1 FROM {running} = '{sleep.format(600)}'"))
    until("the long statement", lambda: server.run(f"SELECT 1 FROM {running} = '{sleep.format(700)}'"))
    assert server.run("SELECT * FROM locked") == []
    processes = [server.daemon.process.pid, *descendants(server.daemon.process.pid)]

    def tell(what):
        for pid in processes:
            with suppress(ProcessLookupError):
                os.kill(pid, what)

    tell(signal.SIGSTOP)
    try:
        assert "gone silent" in bench.wait("Silent", 1, "retry")[0].attributes["error.message"]
    finally:
        tell(signal.SIGCONT)


def test_a_locked_sqlite_file_means_retry(penstock, tmp_path):
    database = Sqlite(tmp_path / "test.db")
    database.run("CREATE TABLE t (n int PRIMARY KEY, parent int REFERENCES t)")
    bench = SqlBench(penstock, database)
    bench.services["Pool"], bench.services["Reads"] = database.pool("busy_timeout=10&foreign_keys=on"), database.pool("mode=ro")
    bench.takes("Put", "PutSQL", {})
    bench.takes("Refused", "PutSQL", {}, "Reads")
    bench.takes("Endless", "ExecuteSQL", {"Max Wait Time": "200 ms"})
    bench.start()
    with closing(database.connect()) as other:
        other.execute("BEGIN IMMEDIATE")
        assert bench.ask("Put", "INSERT INTO t VALUES (1, 1)", to="retry").attributes["error.code"] == "5"
    assert "FOREIGN KEY" in bench.ask("Put", "INSERT INTO t VALUES (1, 2)", to="failure").attributes["error.message"]
    assert "readonly" in bench.ask("Refused", "INSERT INTO t VALUES (1, 1)", to="failure").attributes["error.message"]
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) INSERT INTO t SELECT max(n), 1 FROM c"
    bench.ask("Endless", endless, to="failure")
    assert database.run("INSERT INTO t VALUES (1, 1)", "SELECT * FROM t") == [(1, 1)]


def test_a_large_result_streams(penstock, server):
    numbers = "generate_series(1, 2000) AS t(seq)" if server.name == "postgres" else "seq_1_to_2000"
    bench = SqlBench(penstock, server)
    bench.polls(
        "Large",
        "ExecuteSQL",
        {"SQL Query": f"SELECT repeat('x', 150000) AS x FROM {numbers}", "Compression Format": "SNAPPY"},
        schedule="1 hour",
    )
    bench.polls(
        "Many",
        "ExecuteSQLRecord",
        {"SQL Query": f"SELECT seq FROM {numbers} WHERE seq <= 1100", "Max Rows Per FlowFile": 1},
        schedule="1 hour",
    )
    bench.start()
    assert bench.wait("Large", 1)[0].attributes["executesql.row.count"] == "2000"
    assert penstock.node.megabytes("VmHWM") < 200
    many = bench.wait("Many", 1100)
    assert {(int(it.attributes["fragment.index"]), it.attributes["fragment.count"]) for it in many} == {
        (n, "1100") for n in range(1100)
    }


@pytest.mark.parametrize("kind", ["PutSQL", "PutDatabaseRecord"])
def test_a_sink_loses_nothing(penstock, server, kind):
    server.run(f"CREATE TABLE {kind} (body varchar(40))")
    is_sql = kind == "PutSQL"
    form = b"INSERT INTO PutSQL VALUES ('%d')" if is_sql else b'{"body": "%d"}'
    records = {POOL: "Pool", "Record Reader": "Json", "Statement Type": "INSERT", "Table Name": kind}
    put = {"type": kind, "properties": {"JDBC Connection Pool": "Pool"} if is_sql else records, **QUICK}
    put["routes"] = {"success": "drop", "failure": "drop", "retry": "Put"}
    with Sender(lambda number: form % number) as sender:
        services = {"Pool": server.pool(), "Json": {"type": "JsonTreeReader"}}
        penstock.start({"services": services, "processors": {"Listen": sender.listener("Put"), "Put": put}})
        sender.send_more(100)
        penstock.kill()
        penstock.start()
        sender.send_more(100)
        server.kill()
        sender.send_more(50)
        server.start()
        sender.send_more(50)
    expect_all(sender.acknowledged, lambda: [form % int(row[0]) for row in server.run(f"SELECT body FROM {kind}")])


def test_a_source_loses_and_repeats_nothing(penstock, server):
    server.run("CREATE TABLE stream (id int PRIMARY KEY)")
    bench, written, ended = SqlBench(penstock, server), [], threading.Event()
    properties = {"Table Name": "stream", "Maximum-value Columns": "id", "Max Rows Per FlowFile": 3, "Output Batch Size": 1}
    bench.polls("Read", "QueryDatabaseTableRecord", properties)

    def write():
        start = 0
        while not ended.wait(0.01):
            start += 10
            with suppress(*ERRORS):
                server.run("INSERT INTO stream VALUES " + ", ".join(f"({start + step})" for step in range(10)))
                written.append(start)

    def read_more():
        goal = len(bench.files("Read")) + 20
        until("more rows", lambda: len(bench.files("Read")) >= goal)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        bench.start()
        read_more()
        penstock.kill()
        bench.start()
        read_more()
        server.kill()
        server.start()
        read_more()
    finally:
        ended.set()
        writer.join()
    rows = server.run("SELECT id FROM stream ORDER BY id")
    assert len(rows) >= 10 * len(written)
    assert sorted((row["id"],) for row in bench.records("Read", len(rows))) == rows
