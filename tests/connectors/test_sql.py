"""What the SQL components do, on each database."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from bench_sql import POOL, SqlBench, arguments, avro, avro_header
from rig import until
from server_sql import Mariadb, Postgres, Sqlite

NASTY = "x'); DROP TABLE t; -- \\' \"?\""


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def mariadb():
    with Mariadb() as server:
        yield server


@pytest.fixture(params=["postgres", "mariadb", "sqlite"])
def db(request, tmp_path):
    if request.param == "sqlite":
        return Sqlite(tmp_path / "test.db")
    server = request.getfixturevalue(request.param)
    if request.param == "postgres":
        server.run("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    else:
        server.run("DROP DATABASE test", "CREATE DATABASE test CHARACTER SET utf8mb4")
    return server


@pytest.fixture
def bench(penstock, db, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    return SqlBench(penstock, db)


def only(name):
    return pytest.mark.parametrize("db", [name], indirect=True)


def people(db, count=5):
    rows = ", ".join(f"({number}, 'name {number}')" for number in range(1, count + 1))
    db.run("CREATE TABLE people (id int PRIMARY KEY, full_name varchar(80))", f"INSERT INTO people VALUES {rows}")


def table(db, name="people"):
    return db.run(f"SELECT * FROM {name} ORDER BY 1")


def by_index(files):
    return sorted(files, key=lambda file: int(file.attributes["fragment.index"]))


def ids(file):
    return [row["id"] for row in json.loads(file.content)]


def test_execute_sql(db, bench):
    people(db)
    db.run("CREATE TABLE log (what varchar(20))")
    around = {"SQL Pre-Query": "INSERT INTO log VALUES ('a\\;'); INSERT INTO log VALUES ('b')"}
    around["SQL Post-Query"] = "INSERT INTO log VALUES ('${my.last}')"
    bench.takes("Avro", "ExecuteSQL", {"Compression Format": "DEFLATE", "sql.args.1.type": 4, "sql.args.1.value": 2})
    bench.takes("Kept", "ExecuteSQL", {"Content Output Strategy": "ORIGINAL", "Normalize Table and Column Names": True})
    bench.takes("Split", "ExecuteSQLRecord", {"SQL Query": "SELECT id FROM people ORDER BY id", "Max Rows Per FlowFile": 2})
    bench.takes("Batched", "ExecuteSQLRecord", {"Max Rows Per FlowFile": 1, "Output Batch Size": 2})
    bench.takes("Whole", "ExecuteSQLRecord", {**around, "Set Auto Commit": False, "Normalize Table/Column Names": True})
    bench.polls("Source", "ExecuteSQLRecord", {"SQL Query": "SELECT max(id) AS id FROM people"}, schedule="1 hour")
    bench.start()

    found = bench.ask("Avro", "SELECT * FROM people WHERE id = ? AND '?' = '?';", {"my.own": "kept"})
    assert avro(found) == [{"id": 2, "full_name": "name 2"}]
    assert found.pick("executesql.row.count", "executesql.resultset.index", "my.own") == ["1", "0", "kept"]
    assert found.attributes["mime.type"] == "application/avro-binary"
    assert found.attributes["input.flowfile.uuid"] != found.attributes["uuid"]
    schema, codec = avro_header(found)
    name = "NiFi_ExecuteSQL_Record" if db.name == "sqlite" else "people"
    assert (codec, schema["name"], schema["namespace"]) == ("deflate", name, "any.data")
    assert schema["fields"][1] == {"name": "full_name", "type": ["null", "string"]}
    assert avro(bench.ask("Avro", "SELECT ? AS v, ? AS n", arguments((12, NASTY), (12, None)))) == [{"v": NASTY, "n": None}]
    assert avro(bench.ask("Avro", "SELECT * FROM people WHERE id < 0")) == []
    changed = bench.ask("Avro", "UPDATE people SET full_name = 'new' WHERE id = 1")
    assert (avro(changed), changed.attributes["executesql.row.count"], table(db)[0]) == ([], "0", (1, "new"))
    for sql, why in [
        ("SELECT * FROM nowhere", "nowhere"),
        ('SELECT 1 AS "a b"', "Normalize"),
        ("SELECT 1 AS a, 2 AS a", "two columns"),
        ("SELECT ?, ?", "sql.args.2.type"),
    ]:
        failed = bench.ask("Avro", sql, to="failure")
        assert failed.content == sql.encode() and why in failed.attributes["executesql.error.message"]
    assert avro(bench.ask("Kept", 'SELECT 1 AS "1 b"')) == [{"_1_b": 1}]
    assert bench.ask("Kept", "DELETE FROM log").content == b"DELETE FROM log"

    bench.post("Split", b"")
    parts = by_index(bench.wait("Split", 3))
    assert [ids(part) for part in parts] == [[1, 2], [3, 4], [5]]
    assert [part.pick("fragment.count", "record.count") for part in parts] == [["3", "2"], ["3", "2"], ["3", "1"]]
    assert len({part.attributes["fragment.identifier"] for part in parts}) == 1
    bench.post("Batched", b"SELECT id FROM people ORDER BY id")
    assert [(ids(it), it.pick("fragment.count")) for it in by_index(bench.wait("Batched", 5))] == [
        ([n], [None]) for n in range(1, 6)
    ]

    bench.ask("Whole", "SELECT * FROM nowhere", to="failure")
    assert table(db, "log") == []
    assert json.loads(bench.ask("Whole", 'SELECT count(*) AS "so far" FROM log', {"my.last": "c"}).content) == [{"so_far": 2}]
    assert table(db, "log") == [("a;",), ("b",), ("c",)]
    assert bench.records("Source", 1) == [{"id": 5}]


def round_trip(db, bench, definition, values, more):
    """Gives rows as plain Avro, logical Avro and JSON, and checks that writing each back changes nothing."""
    db.run(*(f"CREATE TABLE {name} ({definition})" for name in ("t", "copy")), f"INSERT INTO t VALUES ({values}), {more}")
    bench.services["AvroIn"] = {"type": "AvroReader"}
    bench.takes("Plain", "ExecuteSQL", {})
    bench.takes(
        "Logical", "ExecuteSQL", {"Use Avro Logical Types": True, "Default Decimal Precision": 30, "Default Decimal Scale": 6}
    )
    bench.takes("Records", "ExecuteSQLRecord", {})
    bench.takes("PutAvro", "PutDatabaseRecord", {"Record Reader": "AvroIn", "Statement Type": "INSERT", "Table Name": "copy"})
    bench.takes("PutJson", "PutDatabaseRecord", {"Statement Type": "INSERT", "Table Name": "copy"})
    bench.start()
    plain, as_json = (bench.ask(name, "SELECT * FROM t ORDER BY id") for name in ("Plain", "Records"))
    logical = bench.ask("Logical", "SELECT * FROM t WHERE id = 1")
    for name, file, condition in (("PutAvro", plain, "id > 0"), ("PutJson", as_json, "id > 0"), ("PutAvro", logical, "id = 1")):
        db.run("DELETE FROM copy")
        known = len(bench.files(name))
        bench.post(name, file.content)
        bench.wait(name, known + 1)
        assert db.run("SELECT * FROM copy ORDER BY id") == db.run(f"SELECT * FROM t WHERE {condition} ORDER BY id")
    return avro(plain), avro(logical)[0], json.loads(as_json.content)[0]


def check_types(db, bench, columns, more):
    """Each column has its type, a value, and that value without and with logical types. `more` is a second row."""
    definition = ", ".join(f"{name} {it[0]}" for name, it in columns.items())
    second = f"({', '.join(more.get(name, 'NULL') for name in columns)})"
    plain, logical, as_json = round_trip(db, bench, definition, ", ".join(it[1] for it in columns.values()), second)
    assert plain[0] == {name: it[2] for name, it in columns.items()}
    assert logical == {name: it[3] for name, it in columns.items()}
    assert {name for name, value in plain[1].items() if value is not None} == set(more)
    return as_json


@only("postgres")
def test_the_types_of_postgres(db, bench):
    db.run("CREATE TYPE mood AS ENUM ('good')")
    moment = datetime(2024, 2, 29, 7, 4, 56, 789000, UTC)
    columns = {
        "id": ("int2", "1", 1, 1),
        "big": ("int8", "-9223372036854775808", -(2**63), -(2**63)),
        "ok": ("bool", "true", True, True),
        "ratio": ("float4", "1.5", 1.5, 1.5),
        "money": (
            "numeric(30, 4)",
            "-12345678901234567890.05",
            "-12345678901234567890.0500",
            Decimal("-12345678901234567890.05"),
        ),
        "free": ("numeric", "0.000012", "0.000012", Decimal("0.000012")),
        "words": ("text", "'é\\'", "é\\", "é\\"),
        "raw": ("bytea", "'\\x00ff'", b"\0\xff", b"\0\xff"),
        "day": ("date", "'1969-12-31'", "1969-12-31", date(1969, 12, 31)),
        "clock": ("time", "'23:59:58.125'", "23:59:58.125", time(23, 59, 58, 125000)),
        "wall": ("timestamp", "'2024-02-29 12:34:56.789'", "2024-02-29 12:34:56.789", moment),
        "zoned": ("timestamptz", "'2024-02-29 07:04:56.789Z'", "2024-02-29 12:34:56.789", moment),
        "tags": ("text[]", "ARRAY['a b', NULL, 'q\"', 'NULL']", *[b'{"a b",NULL,"q\\"","NULL"}'] * 2),
        "doc": ("jsonb", "'{\"a\": [1]}'", *['{"a": [1]}'] * 2),
        "guid": ("uuid", "'00112233-4455-6677-8899-aabbccddeeff'", *["00112233-4455-6677-8899-aabbccddeeff"] * 2),
        "feel": ("mood", "'good'", "good", "good"),
        "span": ("interval", "'1 day 2 hours'", *["1 day 02:00:00"] * 2),
        "host": ("inet", "'192.0.2.1'", *["192.0.2.1"] * 2),
    }
    more = {"id": "2", "free": "100000000", "wall": "'1999-12-31 23:59:59.999999'", "zoned": "'1999-12-31 23:59:59.999999Z'"}
    as_json = check_types(db, bench, columns, more)
    assert as_json["tags"] == ["a b", None, 'q"', "NULL"]
    rare = "SELECT 'NaN'::numeric a, 'infinity'::date b, '{{1,2},{3,4}}'::int[] c, '{\"k\": 1}'::jsonb ?? 'k' d; SELECT 2 e"
    bench.post("Plain", rare.encode())
    results = {it.attributes["executesql.resultset.index"]: avro(it) for it in bench.wait("Plain", 3) if len(avro(it)) == 1}
    assert results == {"0": [{"a": "NaN", "b": "infinity", "c": b"{{1,2},{3,4}}", "d": True}], "1": [{"e": 2}]}


@only("mariadb")
def test_the_types_of_mariadb(db, bench):
    columns = {
        "id": ("tinyint unsigned", "1", 1, 1),
        "wide": ("int unsigned", "4294967295", 2**32 - 1, 2**32 - 1),
        "huge": ("bigint unsigned", "18446744073709551615", *[str(2**64 - 1)] * 2),
        "ok": ("boolean", "true", True, True),
        "flag": ("bit(1)", "b'1'", True, True),
        "ratio": ("double", "0.1", 0.1, 0.1),
        "money": (
            "decimal(24, 4)",
            "-12345678901234567890.05",
            "-12345678901234567890.0500",
            Decimal("-12345678901234567890.05"),
        ),
        "words": ("text", "'é😀\\\\'", "é😀\\", "é😀\\"),
        "raw": ("varbinary(9)", "x'00ff'", b"\0\xff", b"\0\xff"),
        "day": ("date", "'1969-12-31'", "1969-12-31", date(1969, 12, 31)),
        "clock": ("time(3)", "'23:59:58.125'", "23:59:58.125", time(23, 59, 58, 125000)),
        "wall": ("datetime(6)", "'2024-02-29 12:34:56'", "2024-02-29 12:34:56.0", datetime(2024, 2, 29, 7, 4, 56, 0, UTC)),
        "doc": ("json", "'{\"a\": [1]}'", *['{"a": [1]}'] * 2),
        "born": ("year", "1999", 1999, 1999),
    }
    more = {"id": "2", "clock": "'-100:00:01'", "day": "'0000-00-00'", "wall": "'1999-12-31 23:59:59.999999'"}
    bench.services["Second"] = db.pool(
        "serverTimezone=UTC&zeroDateTimeBehavior=convertToNull&tinyInt1isBit=false&allowMultiQueries=true&sessionVariables=@mine=7"
    )
    bench.takes("Other", "ExecuteSQL", {"Use Avro Logical Types": True}, "Second")
    as_json = check_types(db, bench, columns, more)
    assert as_json["huge"] == 2**64 - 1
    [other] = avro(
        bench.ask("Other", "DO 1; SELECT a.wall, a.ok, b.day, @mine AS mine FROM t a, t b WHERE a.id = 1 AND b.id = 2")
    )
    assert (
        other == {"wall": datetime(2024, 2, 29, 12, 34, 56, 0, UTC), "ok": 1, "day": None, "mine": 7} and other["ok"] is not True
    )
    assert "allowMultiQueries" in bench.ask("Plain", "DO 1; DO 2", to="failure").attributes["executesql.error.message"]
    db.run("CREATE PROCEDURE twice() BEGIN SELECT 1 AS a; SELECT 2 AS a; END")
    bench.post("Records", b"CALL twice()")
    assert [it.content for it in bench.wait("Records", 3)][:2] == [b'[{"a":1}]', b'[{"a":2}]']


@only("sqlite")
def test_the_types_of_sqlite(db, bench, tmp_path):
    definition = "id integer, ok boolean, ratio real, money decimal(6, 2), raw blob, day date, wall datetime, loose"
    values = "1, 1, 0.1, 12.5, x'00ff', '1969-12-31', '2024-02-29 12:34:56.5', 'text'"
    plain, logical, _ = round_trip(db, bench, definition, values, more="(2, 0, 2, 3, NULL, NULL, NULL, NULL)")
    same = {"id": 1, "ok": True, "ratio": 0.1, "raw": b"\0\xff", "loose": "text"}
    assert plain[0] == {**same, "money": "12.5", "day": "1969-12-31", "wall": "2024-02-29 12:34:56.5"}
    assert logical == {
        **same,
        "money": Decimal("12.5"),
        "day": date(1969, 12, 31),
        "wall": datetime(2024, 2, 29, 7, 4, 56, 500000, UTC),
    }
    assert avro(bench.ask("Plain", "SELECT 1 AS v UNION ALL SELECT 2.5")) == [{"v": 1}, {"v": 2.5}]
    for sql in (f"ATTACH '{tmp_path}/other' AS o", f"ATTACH '{tmp_path}/' || 'other' AS o", f"VACUUM INTO '{tmp_path}/other'"):
        bench.ask("Plain", sql, to="failure")
    assert not (tmp_path / "other").exists()
    bench.ask("Plain", "VACUUM")


def test_put_sql(db, bench):
    key = {"postgres": "serial", "mariadb": "int AUTO_INCREMENT", "sqlite": "integer"}[db.name]
    binary = "bytea" if db.name == "postgres" else "blob"
    db.run(f"CREATE TABLE t (id {key} PRIMARY KEY, v varchar(80) NOT NULL)")
    db.run(f"CREATE TABLE typed (ok boolean, n decimal(9, 2), raw {binary}, day date, clock time, wall timestamp NULL)")
    alone = {"Support Fragmented Transactions": False}
    bench.takes("Put", "PutSQL", {})
    bench.takes("Keys", "PutSQL", {"SQL Statement": "INSERT INTO t (v) VALUES (?)", "Obtain Generated Keys": True})
    bench.takes("Hasty", "PutSQL", {"Transaction Timeout": "100 ms"})
    bench.takes("Each", "PutSQL", {**alone, "Database Session AutoCommit": True})
    bench.takes("Holds", "PutSQL", {**alone, "Rollback On Failure": True, "Batch Size": 1})
    lines = {"Line Split Count": 1}
    bench.processors["Lines"] = {
        "type": "SplitText",
        "properties": lines,
        "routes": {"splits": "Many", "original": "drop", "failure": "drop"},
    }
    bench.processors["Ordered"] = {
        **bench.processors["Lines"],
        "routes": {"splits": "Holds", "original": "drop", "failure": "drop"},
    }
    bench.polls("Many", "PutSQL", alone)
    bench.sinks += ["Lines", "Ordered"]
    bench.start()

    assert [bench.ask("Keys", "", arguments((12, NASTY))).attributes["sql.generated.key"] for _ in "12"] == ["1", "2"]
    assert table(db, "t") == [(1, NASTY), (2, NASTY)]
    failed = bench.ask("Put", "INSERT INTO t VALUES (1, 'again')", to="failure")
    wanted = {"postgres": [None, "23505"], "mariadb": ["1062", "23000"], "sqlite": ["19", None]}[db.name]
    assert failed.pick("error.code", "error.sql.state") == wanted and failed.attributes["error.message"]
    assert (
        "sql.args.1.value"
        in bench.ask("Put", "DELETE FROM t WHERE id = ?", arguments((4, "1 OR 1=1")), "failure").attributes["error.message"]
    )
    for values in (
        [
            (16, "true"),
            (3, "1.5e1"),
            (-2, "00ff", "hex"),
            (91, "2024-02-29"),
            (92, "01:02:03.000"),
            (93, "2024-02-29 12:00:00.000"),
        ],
        [
            (-7, "1"),
            (8, "15"),
            (-3, "AP8=", "base64"),
            (91, "29/02/2024", "dd/MM/yyyy"),
            (92, "01:02:03", "ISO_TIME"),
            (93, "1709188200000"),
        ],
        [
            (-7, "t"),
            (-5, "15"),
            (2004, "00FF", "hex"),
            (91, "2024-060", "ISO_ORDINAL_DATE"),
            (92, "1.2.3", "H.m.s"),
            (93, "2024-02-29T06:30:00Z", "ISO_INSTANT"),
        ],
    ):
        bench.ask("Put", "INSERT INTO typed VALUES (?, ?, ?, ?, ?, ?)", arguments(*values))
    [(ok, number, raw, day, clock, wall)] = db.run("SELECT DISTINCT * FROM typed")
    assert (ok, number, raw, str(day), str(clock)[-7:], str(wall)[:19]) == (
        1,
        15,
        b"\0\xff",
        "2024-02-29",
        "1:02:03",
        "2024-02-29 12:00:00",
    )

    bench.post(
        "Lines", "\n".join(f"INSERT INTO t VALUES ({n}, {'NULL' if n in (17, 60) else n})" for n in range(10, 110)).encode()
    )
    bench.wait("Many", 98)
    assert [it.content for it in bench.wait("Many", 2, "failure")] == [b"INSERT INTO t VALUES (%d, NULL)" % n for n in (17, 60)]
    assert db.run("SELECT count(*) FROM t") == [(100,)]
    db.run("DELETE FROM t")

    def fragment(to, name, index, count, sql):
        bench.post(to, sql.encode(), {"fragment.identifier": name, "fragment.index": str(index), "fragment.count": str(count)})

    fragment("Put", "good", 1, 2, "UPDATE t SET v = 'second' WHERE id = 1")
    fragment("Put", "bad", 0, 2, "INSERT INTO t VALUES (2, 'undone')")
    fragment("Put", "good", 0, 2, "INSERT INTO t VALUES (1, 'first')")
    fragment("Put", "bad", 1, 2, "INSERT INTO t VALUES (3, NULL)")
    fragment("Put", "twin", 0, 3, "DELETE FROM t")
    fragment("Put", "twin", 0, 3, "DELETE FROM t")
    fragment("Hasty", "lone", 0, 2, "DELETE FROM t")
    bench.wait("Put", 5)
    bench.wait("Put", 6, "failure")
    assert "in time" in bench.wait("Hasty", 1, "failure")[0].attributes["error.message"]
    assert table(db, "t") == [(1, "second")]

    bench.ask("Each", "OPTIMIZE TABLE t" if db.name == "mariadb" else "VACUUM")
    bench.post("Ordered", b"INSERT INTO later VALUES (1)\nDELETE FROM t")
    bench.wait_for_log("Holds", "later")
    assert table(db, "t") == [(1, "second")]
    db.run("CREATE TABLE later (n int)")
    bench.wait("Holds", 2)
    assert (table(db, "t"), table(db, "later"), bench.files("Holds", "failure")) == ([], [(1,)], [])


def test_put_database_record(db, bench):
    people(db, 2)
    db.run("CREATE TABLE log (what varchar(20) NOT NULL, raw " + ("bytea)" if db.name == "postgres" else "blob)"))
    put = {"Table Name": "people", "Statement Type": "INSERT"}
    log = {**put, "Table Name": "log"}
    for name, properties in {
        "Any": {
            "Table Name": "${my.table:replaceNull('people')}",
            "Statement Type": "Use statement.type Attribute",
            "Field Containing SQL": "q",
            "Allow Multiple SQL Statements": True,
        },
        "Keyed": {**put, "Statement Type": "Use statement.type Attribute", "Update Keys": "full_name", "Delete Keys": "id"},
        "Changes": {**put, "Statement Type": "Use Record Path", "Statement Type Record Path": "/op", "Data Record Path": "/row"},
        "Strict": {**put, "Translate Field Names": False, "Unmatched Field Behavior": "Fail on Unmatched Fields"},
        "Pattern": {**put, "Column Name Translation Strategy": "PATTERN", "Column Name Translation Pattern": "[_\\d]"},
        "Signs": {**put, "Column Name Translation Strategy": "REMOVE_ALL_SPECIAL_CHAR", "Table Schema Cache Size": 0},
        "Around": {
            **log,
            "Binary String Format": "Base64",
            "Pre-Processing SQL": "DELETE FROM log",
            "Post-Processing SQL": "UPDATE log SET what = 'seen'",
        },
        "Lax": {**log, "Unmatched Column Behavior": "Warn on Unmatched Columns"},
        "Each": {**put, "Database Session AutoCommit": True, "Maximum Batch Size": 1},
    }.items():
        bench.takes(name, "PutDatabaseRecord", properties)
    bench.start()

    def do(verb, records, name="Any", to="success", **attributes):
        file = bench.ask(name, records, {"statement.type": verb, **{f"my.{key}": it for key, it in attributes.items()}}, to)
        return file.attributes.get("putdatabaserecord.error")

    do("INSERT", [{"ID": 3, "fullName": NASTY, NASTY: 1}])
    do("update", [{"id": 1, "full_name": "one"}])
    do("UPSERT", [{"id": 2, "full_name": "lost"}, {"id": 2, "full_name": "two"}, {"id": 4, "full_name": None}])
    do("INSERT_IGNORE", [{"id": 1, "full_name": "ignored"}, {"id": 5, "full_name": "five"}])
    assert table(db) == [(1, "one"), (2, "two"), (3, NASTY), (4, None), (5, "five")]
    do("DELETE", [{"id": 4, "full_name": None}, {"id": 5, "full_name": "other"}, {"id": 3, "full_name": NASTY}])
    do("UPDATE", [{"id": 6, "full_name": "five"}], "Keyed")
    do("DELETE", [{"id": 2, "full_name": "other"}], "Keyed")
    do("DELETE", [{"id": 1, "full_name": 0}])
    assert table(db) == [(1, "one"), (6, "five")]

    assert "no table" in do("INSERT", [{"id": 9}], to="failure", table="people; DROP TABLE people")
    assert "the key `id`" in do("UPDATE", [{"full_name": "all"}], to="failure")
    assert "record 2: the column `id`" in do("INSERT", [{"id": 9}, {"id": "nine"}], to="failure")
    assert "required column `what`" in do("INSERT", [{"raw": "x"}], to="failure", table="log")
    assert "statement type" in do("MERGE", [{"id": 9}], to="failure")
    assert do("INSERT", [{"id": number} for number in [*range(10, 3000), 1]], to="failure")
    assert do("INSERT", '[{"id": 9}, {', to="failure")
    assert "`fullName`" in do("", [{"id": 9, "fullName": "x"}], "Strict", "failure")
    assert table(db) == [(1, "one"), (6, "five")]

    do("SQL", [{"q": "DELETE FROM people; INSERT INTO people VALUES (1, 'a\\;')"}])
    changes = [("c", 2, "b"), ("c", 3, "c"), ("u", 2, "B"), ("d", 3, "c"), ("r", 3, "again")]
    do("", [{"op": op, "row": {"id": number, "full_name": name}} for op, number, name in changes], "Changes")
    do("", [{"id1": 4, "full2name": "d"}], "Pattern")
    do("", [{"(id)": 5, "Full Name!": {"nested": [1]}}], "Signs")
    do("", [{"id": 6}, {"id": 1}], "Each", "failure")
    assert table(db) == [(1, "a;"), (2, "B"), (3, "again"), (4, "d"), (5, '{"nested":[1]}'), (6, None)]
    do("INSERT", [{"what": "old"}], table="log")
    do("", [{"what": "new", "raw": "AP8="}], "Around")
    assert table(db, "log") == [("seen", b"\0\xff")]
    assert "no field" not in do("", [{"raw": "x"}], "Lax", "failure")
    bench.wait_for_log("Lax", "required column `what`")
    do("INSERT", [{"id": number, "full_name": f"n{number}"} for number in range(100, 20_151)])
    assert db.run("SELECT count(*), max(id) FROM people WHERE id >= 100") == [(20_051, 20_150)]


def test_one_bad_flowfile_of_records_fails_alone(db, bench):
    people(db, 1)
    bench.processors["Split"] = {
        "type": "SplitJson",
        "properties": {"JsonPath Expression": "$"},
        "routes": {"split": "Put", "original": "drop", "failure": "drop"},
    }
    bench.sinks.append("Split")
    bench.polls("Put", "PutDatabaseRecord", {"Table Name": "people", "Statement Type": "INSERT"})
    bench.start()
    bench.post("Split", json.dumps([{"id": number} for number in [*range(2, 40), 1, *range(40, 60), "x", 60]]).encode())
    assert [it.content for it in bench.wait("Put", 2, "failure")] == [b'{"id":"x"}', b'{"id":1}']
    bench.wait("Put", 59)
    assert [row[0] for row in table(db)] == list(range(1, 61))


@only("postgres")
def test_names_with_case_and_a_constraint_that_waits_for_the_commit(db, bench):
    db.run(
        "CREATE SCHEMA IF NOT EXISTS other",
        'CREATE TABLE other."A.b" ("Order" int)',
        'CREATE TABLE "Mixed" ("user" int UNIQUE INITIALLY DEFERRED)',
    )
    put = {"Statement Type": "INSERT"}
    bench.takes(
        "Exact",
        "PutDatabaseRecord",
        {**put, "Database Name": "test", "Schema Name": "other", "Table Name": "A.b", "Quote Table Identifiers": True},
    )
    bench.takes("Loose", "PutDatabaseRecord", {**put, "Table Name": "Mixed"})
    bench.services["Second"] = db.pool(
        "currentSchema=other&readOnly=true&stringtype=unspecified&ApplicationName=mine&options=-c%20work_mem=77kB"
    )
    bench.takes("Other", "ExecuteSQLRecord", {}, "Second")
    bench.start()
    bench.ask("Exact", [{"order": 1}])
    bench.ask("Loose", [{"user": 1}])
    assert "duplicate" in bench.ask("Loose", [{"user": 1}], to="failure").attributes["putdatabaserecord.error"]
    settings = "concat_ws(' ', current_setting('application_name'), current_setting('work_mem'), current_setting('transaction_read_only'))"
    found = bench.ask("Other", f'SELECT *, {settings} AS s FROM "A.b" WHERE "Order" = ?', arguments((12, "1")))
    assert json.loads(found.content) == [{"Order": 1, "s": "mine 77kB on"}]


def test_convert_json_to_sql(db, bench):
    people(db, 1)
    convert = {"Table Name": "people", "Statement Type": "Use statement.type Attribute"}
    quoting = {"Quote Column Identifiers": True, "Quote Table Identifiers": True, "SQL Parameter Attribute Prefix": "my"}
    bench.takes("Plain", "ConvertJSONToSQL", convert)
    bench.takes(
        "Quoted",
        "ConvertJSONToSQL",
        {**convert, **quoting, "Update Keys": "full_name", "Translate Field Names": False, "Unmatched Field Behavior": "Fail"},
    )
    bench.takes("Chain", "ConvertJSONToSQL", convert)
    bench.processors["Chain"]["routes"]["sql"] = "Put"
    del bench.processors["Pack Chain sql"], bench.processors["Put Chain sql"]
    bench.polls("Put", "PutSQL", {})
    bench.start()

    stale = {"statement.type": "INSERT", "sql.args.2.value": "stale"}
    made = bench.ask("Plain", {"ID": 2, "fullName": None, NASTY: 1}, stale, "sql")
    assert made.content == b"INSERT INTO people (id, full_name) VALUES (?, ?)"
    names = [
        "sql.table",
        "sql.args.1.value",
        "sql.args.2.type",
        "sql.args.2.value",
        "fragment.index",
        "fragment.count",
        "mime.type",
    ]
    assert made.pick(*names) == ["people", "2", "12", None, "0", "1", "text/plain"]
    assert bench.wait("Plain", 1, "original")[0].pick("fragment.identifier") == made.pick("fragment.identifier")
    made = bench.ask("Quoted", {"full_name": "a", "id": 2}, {"statement.type": "UPDATE"}, "sql")
    assert made.content.replace(b"`", b'"') == b'UPDATE "people" SET "id" = ? WHERE "full_name" = ?'
    assert made.pick("my.args.1.value", "my.args.2.value") == ["2", "a"]
    for name, body in (("Quoted", {"ID": 1, "full_name": "a"}), ("Plain", "[1]"), ("Plain", "{"), ("Plain", {"full_name": "a"})):
        bench.ask(name, body, {"statement.type": "UPDATE"}, "failure")

    for verb, objects, done in (
        ("INSERT", [{"id": number, "full_name": NASTY} for number in range(2, 302)], 300),
        ("UPDATE", [{"id": 1, "full_name": "one"}], 301),
        ("DELETE", [{"id": number} for number in range(3, 302)], 600),
    ):
        bench.post("Chain", json.dumps(objects).encode(), {"statement.type": verb})
        bench.wait("Put", done)
    assert table(db) == [(1, "one"), (2, NASTY)]


def test_query_database_table(db, bench):
    people(db)
    stamp = {"postgres": "timestamptz", "mariadb": "datetime(6)", "sqlite": "datetime"}[db.name]
    db.run(f"CREATE TABLE events (id int, grp int, at {stamp})", "CREATE TABLE later (id int)")
    db.run("INSERT INTO events VALUES " + ", ".join(f"({n}, {n // 3}, '2024-01-01 00:00:00.00000{n}')" for n in range(8, -1, -1)))
    query, kind = {"Table Name": "people", "Maximum-value Columns": "id"}, "QueryDatabaseTableRecord"
    bench.polls("Avro", "QueryDatabaseTable", {**query, "Max Rows Per FlowFile": 3, "Transaction Isolation Level": 8})
    bench.polls(
        "Part",
        kind,
        {
            **query,
            "Columns to Return": "id",
            "Additional WHERE Clause": "id <> 4 AND '?' = '?'",
            "initial.maxvalue.id": 2,
            "Set Auto Commit": False,
        },
    )
    bench.polls(
        "Custom", kind, {"Table Name": "q", "Custom Query": "SELECT id * 10 AS id FROM people", "Maximum-value Columns": "id"}
    )
    bench.polls("Text", kind, {**query, "Maximum-value Columns": "full_name"})
    bench.polls("Time", kind, {"Table Name": "events", "Maximum-value Columns": "at, grp"})
    bench.polls(
        "Ties",
        kind,
        {"Table Name": "events", "Maximum-value Columns": "grp", "Max Rows Per FlowFile": 2, "Maximum Number of Fragments": 1},
    )
    bench.polls("Batched", kind, {**query, "Max Rows Per FlowFile": 1, "Output Batch Size": 2})
    now = {**query, "Initial Load Strategy": "Start at Current Maximum Values"}
    bench.polls("Now", kind, now)
    bench.polls("Empty", kind, {**now, "Table Name": "later"})
    bench.polls("Blind", kind, {**query, "Columns to Return": "full_name"})
    bench.start()

    def found(name, count):
        return sorted(row["id"] for row in bench.records(name, count))

    parts = by_index(bench.wait("Avro", 2))
    assert [len(avro(part)) for part in parts] == [3, 2]
    assert parts[1].pick("tablename", "querydbtable.row.count", "maxvalue.id", "fragment.count") == ["people", "2", "5", "2"]
    assert bench.records("Part", 2) == [{"id": 3}, {"id": 5}]
    assert found("Ties", 9) == found("Time", 9) == list(range(9))
    assert [sorted(ids(file)) for file in bench.files("Ties")] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert found("Batched", 5) == found("Text", 5) and bench.files("Batched")[0].pick("maxvalue.id") == [None]
    assert found("Custom", 5) == [10, 20, 30, 40, 50]
    bench.wait_for_log("Blind", "must have `id`")

    bench.stop()
    db.run("INSERT INTO people VALUES (10, 'o''clock'), (0, 'a')", "INSERT INTO later VALUES (1)")
    db.run("INSERT INTO events VALUES (9, 2, '2024-01-01 00:00:00.000009'), (10, 1, '2024-01-02 00:00:00')")
    bench.start()
    assert [it.attributes["maxvalue.id"] for it in bench.wait("Avro", 3)].count("10") == 1
    assert (found("Now", 1), found("Empty", 1), found("Part", 3)) == ([10], [1], [3, 5, 10])
    assert found("Text", 6) == found("Batched", 6) == [1, 2, 3, 4, 5, 10]
    assert (found("Time", 10), found("Custom", 6)[-1]) == (list(range(10)), 100)
    db.run("INSERT INTO people VALUES (11, 'z')")
    assert found("Text", 7) == found("Batched", 7)


@only("postgres")
def test_what_the_server_sees(db, bench):
    people(db, 1)
    db.run("CREATE TABLE seen (id int, xid text DEFAULT pg_current_xact_id())", 'CREATE TABLE spaced ("a b" int, "c_d e" int)')
    once = {"schedule": "1 hour"}
    query = "SELECT current_setting('transaction_isolation') AS \"the level\", 1.256 AS n"
    typed = {"Table Name": "q", "Custom Query": query, "Use Avro Logical Types": True, "Default Decimal Scale": 2}
    bench.polls(
        "Level",
        "QueryDatabaseTable",
        {**typed, "Normalize Table and Column Names": True, "Transaction Isolation Level": 4},
        **once,
    )
    bench.polls(
        "Narrow",
        "QueryDatabaseTable",
        {**typed, "Normalize Table and Column Names": True, "Default Decimal Precision": 2},
        **once,
    )
    bench.polls("Named", "QueryDatabaseTableRecord", {**typed, "Normalize Table/Column Names": True}, **once)
    slow = {"Table Name": "people", "Additional WHERE Clause": "pg_sleep(600) IS NULL", "Max Wait Time": "200 ms"}
    bench.polls("SlowQuery", "QueryDatabaseTable", slow, **once)
    bench.polls("SlowFetch", "GenerateTableFetch", slow, **once)
    bench.polls("Unpaged", "GenerateTableFetch", {"Table Name": "people", "Partition Size": 0}, **once)
    routes = {"splits": "Put", "original": "drop", "failure": "drop"}
    bench.processors["Lines"] = {"type": "SplitText", "properties": {"Line Split Count": 1}, "routes": routes}
    bench.sinks.append("Lines")
    bench.polls("Put", "PutSQL", {"Batch Size": 4, "Support Fragmented Transactions": False})
    for name in ("REMOVE_SPACE", "REMOVE_UNDERSCORE_AND_SPACE"):
        bench.takes(
            name,
            "PutDatabaseRecord",
            {"Table Name": "spaced", "Statement Type": "INSERT", "Column Name Translation Strategy": name},
        )
    bench.start()

    assert avro(bench.wait("Level", 1)[0]) == [{"the_level": "repeatable read", "n": Decimal("1.26")}]
    assert bench.records("Named", 1) == [{"the_level": "read committed", "n": 1.256}]
    bench.wait_for_log("Narrow", "does not fit decimal(2, 2)")
    for name in ("SlowQuery", "SlowFetch"):
        bench.wait_for_log(name, "did not answer")
    assert bench.wait("Unpaged", 1)[0].content == b"SELECT * FROM people WHERE 1=1"
    bench.post("Lines", "\n".join(f"INSERT INTO seen VALUES ({number})" for number in range(10)).encode())
    bench.wait("Put", 10)
    assert db.run("SELECT min(id), max(id) FROM seen GROUP BY xid ORDER BY 1") == [(0, 3), (4, 7), (8, 9)]
    for number, name in enumerate(("REMOVE_SPACE", "REMOVE_UNDERSCORE_AND_SPACE")):
        bench.ask(name, {"ab": number, "cde": number})
    assert table(db, "spaced") == [(0, None), (1, 1)]


def test_generate_table_fetch(db, bench):
    people(db)
    fetch, kind = {"Table Name": "people", "Partition Size": 2}, "GenerateTableFetch"
    bench.polls("Pages", kind, {**fetch, "Maximum-value Columns": "id", "Columns to Return": "id", "initial.maxvalue.id": 1})
    bench.takes("Ranges", kind, {**fetch, "Column for Value Partitioning": "id", "Partition Size": 3})
    bench.takes("Ordered", kind, {**fetch, "Custom ORDER BY Column": "id", "Additional WHERE Clause": "id > 3"})
    named = {"Table Name": "${my.table}", "Maximum-value Columns": "${my.column}", "Output Empty FlowFile on Zero Results": True}
    bench.takes("Named", kind, named)
    bench.takes("Run", "ExecuteSQLRecord", {})
    bench.takes("Put", "PutSQL", {})
    bench.start()

    pages = by_index(bench.wait("Pages", 2))
    start = b"SELECT id FROM people WHERE id > 1 AND id <= 5 ORDER BY id LIMIT 2"
    assert [page.content for page in pages] == [start, start + b" OFFSET 2"]
    names = [
        f"generatetablefetch.{name}" for name in ("tableName", "columnNames", "whereClause", "maxColumnNames", "limit", "offset")
    ]
    assert pages[1].pick(*names, "fragment.count") == ["people", "id", "id > 1 AND id <= 5", "id", "2", "2", "2"]
    bench.post("Ranges", b"")
    assert [page.content for page in by_index(bench.wait("Ranges", 2))] == [
        b"SELECT * FROM people WHERE 1=1 AND id >= 1 AND id < 4",
        b"SELECT * FROM people WHERE id <= 5 AND id >= 4",
    ]
    assert bench.ask("Ordered", "").content == b"SELECT * FROM people WHERE (id > 3) ORDER BY id LIMIT 2"

    asking = {"my.table": "people", "my.column": "full_name"}
    assert ids(bench.ask("Run", bench.ask("Named", "", asking).content.decode())) == [1, 2, 3, 4, 5]
    assert bench.ask("Named", "", asking).content == b""
    for number, name in ((6, NASTY), (7, "y'")):
        bench.ask("Put", "INSERT INTO people VALUES (?, ?)", arguments((4, str(number)), (12, name)))
        assert ids(bench.ask("Run", bench.ask("Named", "", asking).content.decode())) == [number]
    for hostile in (
        {"my.table": "people; DROP TABLE people"},
        {"my.column": "1) FROM people --"},
        {"my.table": "people, people"},
    ):
        assert bench.ask("Named", "", {**asking, **hostile}, "failure").attributes["generatetablefetch.sql.error"]
    assert len(table(db)) == 7
    until("the new rows' page", lambda: any(b"id > 5" in page.content for page in bench.files("Pages")))


def test_list_database_tables(db, bench):
    people(db, 3)
    odd = "`odd one`" if db.name == "mariadb" else '"odd one"'
    db.run(f"CREATE TABLE {odd} (n int)", "CREATE VIEW seen AS SELECT 1 AS n")
    where = {"postgres": {"Schema Pattern": "pub%"}, "mariadb": {"Catalog": "test"}, "sqlite": {}}[db.name]
    bench.polls("All", "ListDatabaseTables", {**where, "Include Count": True})
    bench.polls("Again", "ListDatabaseTables", {"Table Name Pattern": "peo%", "Refresh Interval": "50 ms"})
    bench.polls("Views", "ListDatabaseTables", {"Table Types": "VIEW", "Record Writer": "JsonOut"})
    bench.start()
    start = {"postgres": "public.", "mariadb": "test.", "sqlite": ""}[db.name]
    listed = sorted(
        file.pick("db.table.name", "db.table.fullname", "db.table.type", "db.table.count") for file in bench.wait("All", 2)
    )
    assert listed == [["odd one", f"{start}odd one", "TABLE", "0"], ["people", f"{start}people", "TABLE", "3"]]
    assert [(it["fullName"], it["tableType"]) for it in bench.records("Views", 1)] == [(f"{start}seen", "VIEW")]
    until("a table to be listed again", lambda: len(bench.files("Again")) > 1)
    assert {file.attributes["db.table.name"] for file in bench.files("Again")} == {"people"}
    bench.stop()
    db.run("CREATE TABLE fresh (n int)")
    bench.start()
    assert sorted(file.attributes["db.table.name"] for file in bench.wait("All", 3)) == ["fresh", "odd one", "people"]


def test_lookups(db, bench):
    people(db, 2)
    db.run("INSERT INTO people VALUES (0, 'zero')")
    source = {POOL: "Pool", "Table Name": "${my.table:replaceNull('people')}", "Lookup Key Column": "id"}
    text = {**source, "Lookup Value Column": "full_name"}
    for name, properties in {
        "Live": text,
        "Cached": {**text, "Cache Size": 1},
        "Brief": {**text, "Cache Size": 9, "Cache Expiration": "1 ms"},
    }.items():
        bench.services[f"{name} Names"] = {"type": "SimpleDatabaseLookupService", "properties": properties}
        bench.takes(
            name, "LookupAttribute", {"Lookup Service": f"{name} Names", "found": "${my.key}", "Include Empty Values": False}
        )
    bench.services["Rows"] = {
        "type": "DatabaseRecordLookupService",
        "properties": {**source, "Lookup Value Columns": "full_name"},
    }
    bench.takes("Enrich", "LookupRecord", {"Lookup Service": "Rows", "key": "/k", "Result RecordPath": "/row"})
    bench.start()

    def find(name, key):
        return bench.ask(name, "", {"my.key": str(key)}, "matched").attributes["found"]

    enriched = json.loads(bench.ask("Enrich", [{"k": 2}, {"k": 99}, {"k": 2**40}]).content)
    assert [record["row"] for record in enriched] == [{"full_name": "name 2"}, None, None]
    assert [find(name, 1) for name in ("Live", "Cached", "Brief")] == ["name 1"] * 3
    db.run("UPDATE people SET full_name = 'new'")
    assert [find(name, 1) for name in ("Live", "Cached", "Brief")] == ["new", "name 1", "new"]
    assert [find("Cached", key) for key in (2, 1)] == ["new", "new"]
    bench.ask("Live", "", {"my.key": NASTY}, "unmatched")
    bench.ask("Live", "", {"my.key": "1", "my.table": "people WHERE 1 = 1 --"}, "failure")
