"""The Elasticsearch components against OpenSearch. A relay before it stands in for TLS, logins and a full queue."""

import base64
import gzip
import json

import pytest
from file_bench import BRISK, FileBench, SlowSender, check_sink
from node import free_port
from relay import Relay
from server_opensearch import OpenSearch

WAYS = ("original", "successful", "errors", "retry", "failure")
JSON, RECORD = "PutElasticsearchJson", "PutElasticsearchRecord"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with OpenSearch(tmp_path_factory.mktemp("opensearch") / "log") as server:
        yield server


@pytest.fixture
def bench(penstock, store):
    bench = FileBench(penstock)
    bench.services["Cluster"] = cluster(store.url)
    return bench


def cluster(hosts, more=None):
    return {"type": "ElasticSearchClientServiceImpl", "properties": {"HTTP Hosts": hosts, **(more or {})}}


def put(bench, name, kind, properties, *more_ways):
    records = {"Record Reader": "Json", "Result Record Writer": "JsonOut"} if kind == RECORD else {}
    bench.fed(name, kind, {"Client Service": "Cluster", "Index": name.lower(), **records, **properties}, *WAYS, *more_ways)


def lines(*documents):
    return "\n".join(map(json.dumps, documents)).encode()


def test_each_operation_on_single_documents(store, bench):
    acting = {"Index Operation": "${myop}", "Identifier Attribute": "myid", "Script": "${myscript}", "Scripted Upsert": True}
    strict = {"Treat Not Found as Success": False, "Output Error Responses": True, "Log Error Responses": True}
    put(bench, "Single", JSON, acting | strict, "error_responses")
    templates = {"Dynamic Templates": "{}", "Identifier Attribute": "myid", "Character Set": "ISO-8859-1"}
    put(bench, "Routed", JSON, {**templates, "BULK:routing": "r-${myid}", "refresh": "true"})
    put(bench, "Forgiving", JSON, {**acting, "Index": "single"})
    bench.start()
    script, odd_id = '{"source": "ctx._source.n += 5"}', 'x"},"delete":{"_id":"a'
    steps = [
        ("index", "a", b'{\n "n": 1,\r\n "text": "two\\nlines", "big": 1.10, "none": null\n}\n', ""),
        ("index", odd_id, b'{"n": 0}', ""),
        ("CREATE", "a", b'{"n": 2}', ""),
        ("index", "b", b'{"n": "no number"}', ""),
        ("update", "a", b'{"more": true, "text": null}', ""),
        ("update", "a", b"{}", script),
        ("upsert", "c", b'{"n": 1}', script),
        ("upsert", "d", b'{"n": 1}', ""),
        ("delete", "d", b"{}", ""),
        ("delete", "never", b"{}", ""),
    ]
    for number, (operation, key, body, code) in enumerate(steps, 1):
        bench.post("Single", body, {"myop": operation, "myid": key, "myscript": code})
        bench.wait("Single", number, "original")
    for operation, body in [
        ("index", b'{"n": '),
        ("index", b'{}\n{"delete": {"_id": "a"}}'),
        ("index", b"[]"),
        ("update", b"{}"),
    ]:
        bench.post("Single", body, {"myop": operation})
    bench.post("Routed", b'{"name": "\xc5se"}', {"myid": "1"})
    bench.post("Forgiving", b"{}", {"myop": "delete", "myid": "never"})

    assert all("document" in file.attributes["elasticsearch.put.error"] for file in bench.wait("Single", 4, "failure"))
    errors = {
        key: file.attributes["elasticsearch.bulk.error"] for key, file in bench.named("Single", 3, "errors", "myid").items()
    }
    assert "version_conflict" in errors["a"] and "mapper_parsing" in errors["b"] and "not_found" in errors["never"]
    assert sorted(json.loads(file.content)[0]["status"] for file in bench.wait("Single", 3, "error_responses")) == [400, 404, 409]
    bench.wait_for_log("documents were refused")
    for name, count in {"Single": 7, "Routed": 1, "Forgiving": 1}.items():
        bench.wait(name, count, "successful")
    first = {"n": 6, "text": "two\nlines", "big": 1.1, "none": None, "more": True}
    assert store.sources("single") == {"a": first, odd_id: {"n": 0}, "c": {"n": 6}}
    assert [(hit["_routing"], hit["_source"]) for hit in store.documents("routed").values()] == [("r-1", {"name": "Åse"})]


def test_many_documents_in_a_flowfile(store, bench):
    members = {"Field Path Mode": "Nested Field Path", "Identifier Field": "meta/id", "Retain Identifier Field": False}
    members |= {
        "Index Field": r"to\/index",
        "Retain Index Field": False,
        "Timestamp Field": "at",
        "Retain Timestamp Field": False,
    }
    many = [{"id": number, "padding": "é" * 300} for number in range(600)]
    with Relay(store.port) as relay:
        bench.services["Watched"] = cluster(relay.url)
        put(bench, "Lines", JSON, {**members, "Input Content Format": "NDJSON", "Suppress Nulls": "always-suppress"})
        array = {"Input Content Format": "JSON Array", "Identifier Field": "id", "Max Batch Size": "200 KB"}
        put(bench, "Array", JSON, {**array, "Client Service": "Watched"})
        bench.start()
        good, bad = {"meta": {"id": 1, "k": 2}, "n": 1, "at": 5, "none": None}, {"meta": {"id": 2}, "n": "no number"}
        moved = {"meta": {"id": "m", "k": 3}, "to/index": "elsewhere"}
        bench.post("Lines", lines(good, bad, moved) + b"\n\n")
        bench.post("Array", json.dumps(many, indent=1).encode())
        bench.post("Array", b'[{"id": "x"}, 5]')
        assert bench.wait("Lines", 1, "original")[0].pick("elasticsearch.put.success.count") == ["2"]
        assert bench.wait("Lines", 1, "successful")[0].content == lines(good, moved) + b"\n"
        assert bench.wait("Lines", 1, "errors")[0].content == lines(bad) + b"\n"
        bench.wait("Array", 1, "successful")
        assert "document 2" in bench.wait("Array", 1, "failure")[0].attributes["elasticsearch.put.error"]
    assert store.sources("lines") == {"1": {"meta": {"k": 2}, "n": 1, "@timestamp": 5}}
    assert store.sources("elsewhere") == {"m": {"meta": {"k": 3}}}
    assert store.sources("array") == {str(document["id"]): document for document in many}
    assert 5 <= len(relay.calls) <= 7


def test_a_document_may_be_cut_anywhere_by_the_reading(store, bench):
    put(bench, "Cut", JSON, {"Input Content Format": "NDJSON"})
    bench.start()
    document = r'{"n":-1.5e+2,"t":"\u00e9é","b":true}'.encode()
    for before in range(1, len(document)):
        bench.post("Cut", b" " * ((256 << 10) - before) + document)
    bench.wait("Cut", len(document) - 1, "successful")
    assert list(store.sources("cut").values()) == [{"n": -150, "t": "éé", "b": True}] * (len(document) - 1)


def test_records(store, bench):
    fields = {
        "id": "string",
        "op": "string",
        "to": "string",
        "route": "string",
        "code": "string",
        "fresh": "boolean",
        "n": "string",
    }
    fields |= {"day": {"type": "int", "logicalType": "date"}, "at": {"type": "long", "logicalType": "timestamp-millis"}}
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": ["null", kind]} for name, kind in fields.items()]}
    typed = {"Schema Access Strategy": "schema-text-property", "Schema Text": json.dumps(schema), "Date Format": "yyyy-MM-dd"}
    bench.services["Typed"] = {"type": "JsonTreeReader", "properties": typed | {"Timestamp Format": "yyyy-MM-dd HH:mm"}}
    bench.services["Whole"] = cluster(store.url, {"Suppress Null and Empty Values": "never-suppress"})
    paths = {"ID Record Path": "/id", "Index Operation Record Path": "/op", "Index Record Path": "/to", "BULK:routing": "/route"}
    paths |= {"Script Record Path": "/code", "Scripted Upsert Record Path": "/fresh", "Timestamp Record Path": "/at"}
    formats = {"Date Format": "dd.MM.yyyy", "Timestamp Format": "yyyy-MM-dd'T'HH:mm:ss", "Timestamp Value": "2001-01-01T00:00:00"}
    put(bench, "Paths", RECORD, {**paths, **formats, "Record Reader": "Typed"})
    grouped = {"ID Record Path": "/id", "Retain Record Path ID Field": True, "Group Results by Bulk Error Type": True}
    put(bench, "Grouped", RECORD, {**grouped, "Client Service": "Whole", "Index Operation": "create", "Batch Size": 4})
    bench.start()
    bench.post(
        "Paths",
        lines(
            {"id": "a", "day": "2020-03-04", "at": "2020-03-04 05:06", "route": "r", "n": ""},
            {"id": "b", "to": "other"},
            {"id": "c", "op": "upsert", "n": "x", "fresh": True, "code": '{"source": "ctx._source.n += \'y\'"}'},
        ),
    )
    bench.post("Paths", lines({"id": "d", "op": "explode"}))
    records = [{"id": "1", "n": 1}, {"id": "1", "n": 2}, {"id": "2", "n": "text"}, {"id": "3", "n": None}, {"id": "4", "n": 4}]
    bench.post("Grouped", lines(*records))
    assert [record["id"] for record in bench.records("Paths", 3, "successful")] == ["a", "b", "c"]
    assert "record 1" in bench.wait("Paths", 1, "failure")[0].attributes["elasticsearch.put.error"]
    usual = {"@timestamp": "2001-01-01T00:00:00"}
    assert store.sources("paths") == {"a": {"day": "04.03.2020", "@timestamp": "2020-03-04T05:06:00"}, "c": {"n": "xy", **usual}}
    assert store.sources("other") == {"b": usual} and store.documents("paths")["a"]["_routing"] == "r"
    [original] = bench.wait("Grouped", 1, "original")
    assert original.pick("elasticsearch.put.success.count", "elasticsearch.put.error.count") == ["3", "2"]
    assert sorted(file.attributes["record.count"] for file in bench.wait("Grouped", 2, "successful")) == ["1", "2"]
    errors = {
        kind: json.loads(file.content) for kind, file in bench.named("Grouped", 2, "errors", "elasticsearch.bulk.error").items()
    }
    assert errors == {"version_conflict_engine_exception": [records[1]], "mapper_parsing_exception": [records[2]]}
    assert store.sources("grouped") == {record["id"]: record for record in (records[0], *records[3:])}


def test_sends_again_only_what_a_busy_cluster_has_turned_away(store, bench):
    full = {"status": 429, "error": {"type": "es_rejected_execution_exception"}}

    def busy(call, pass_on):
        """It refuses the first request whole, and after that takes only the first document of each."""
        actions = call.body.splitlines(keepends=True)
        if len(relay.calls) == 1 or b"always" in call.body:
            return 429, json.dumps(full).encode()
        items = json.loads(pass_on(call._replace(body=b"".join(actions[:2])))[1])["items"]
        return 200, json.dumps({"errors": True, "items": items + [{"index": full}] * (len(actions) // 2 - 1)}).encode()

    with Relay(store.port, busy) as relay:
        bench.services["Cluster"] = cluster(relay.url)
        put(bench, "Busy", JSON, {"Input Content Format": "NDJSON"})
        put(bench, "Always", RECORD, {})
        bench.start()
        bench.post("Busy", lines({"n": 1}, {"n": 2}, {"n": 3}))
        bench.wait("Busy", 1, "successful")
        assert [call.body.count(b"\n") // 2 for call in relay.calls] == [3, 3, 2, 1]
        bench.post("Always", lines({"n": 1}))
        assert "429" in bench.wait("Always", 1, "retry")[0].attributes["elasticsearch.put.error"]
    assert sorted(source["n"] for source in store.sources("busy").values()) == [1, 2, 3]


def test_tls_logins_and_hosts(store, bench, keys, penstock):
    pair = base64.b64encode(b"ann:search-word").decode()

    def guard(call, pass_on):
        if call.headers.get("authorization") not in (f"Basic {pair}", f"ApiKey {pair}"):
            return 401, b'{"error": "who are you"}'
        return pass_on(call._replace(target=call.target.removeprefix("/behind")))

    with Relay(store.port, guard, keys.home) as relay, Relay(store.port) as proxy:
        bench.services |= {"Tls": keys.service(), "Proxy": proxy.as_proxy()}
        login = {"SSL Context Service": "Tls", "Username": "ann", "Password": "search-word"}
        key = {"SSL Context Service": "Tls", "Authorization Scheme": "API_KEY", "API Key ID": "ann", "API Key": "search-word"}
        dressed = {"Path Prefix": "behind/", "Enable Compression": True, "Run As User": "bo", "X-Team": "edge"}
        cases = {
            "Basic": (relay.url, login, "successful"),
            "Key": (relay.url, key | dressed, "successful"),
            "Second": (f"https://127.0.0.1:{free_port()}, {relay.url}", login, "successful"),
            "Proxied": (store.url, {"Proxy Configuration Service": "Proxy"}, "successful"),
            "Wrong": (relay.url, {**login, "Password": "not-the-word"}, "failure"),
            "Doubting": (relay.url, {**login, "SSL Context Service": None}, "retry"),
        }
        for name, (hosts, properties, _) in cases.items():
            bench.services[f"{name} cluster"] = cluster(hosts, properties)
            put(bench, name, JSON, {"Client Service": f"{name} cluster", "Index": "guarded", "HEADER:X-Case": name})
        bench.start()
        for name in cases:
            bench.post(name, lines({"case": name}))
        found = {name: bench.wait(name, 1, way)[0].attributes.get("elasticsearch.put.error") for name, (*_, way) in cases.items()}
    assert "401" in found["Wrong"] and "certificate" in found["Doubting"]
    assert sorted(source["case"] for source in store.sources("guarded").values()) == ["Basic", "Key", "Proxied", "Second"]
    [call] = [call for call in relay.calls if call.headers["x-case"] == "Key"]
    assert (call.target, call.headers["es-security-runas-user"], call.headers["x-team"]) == ("/behind/_bulk", "bo", "edge")
    assert gzip.decompress(call.body).endswith(b'{"case": "Key"}\n') and [it.target for it in proxy.calls] == [
        f"{store.url}/_bulk"
    ]
    assert "search-word" not in penstock.log() and pair not in penstock.log()


def test_loses_nothing_when_either_side_is_killed(store, penstock):
    def sink(kind, name, then, more):
        routes = {**dict.fromkeys(WAYS, "drop"), "retry": name, "original": then}
        return {
            "type": kind,
            "properties": {"Client Service": "Cluster", "Index": name.lower(), **more},
            "routes": routes,
            **BRISK,
        }

    def arrived():
        both = ({source["n"] for source in store.sources(index).values()} for index in ("sink", "next"))
        return [lines({"n": number}) for number in set.intersection(*both)]

    services = {"Cluster": cluster(store.url), "Json": {"type": "JsonTreeReader"}, "Out": {"type": "JsonRecordSetWriter"}}
    records = {**sink(RECORD, "Next", "drop", {"Record Reader": "Json", "Result Record Writer": "Out"}), "concurrent-tasks": 16}
    flow = {"services": services, "processors": {"Sink": sink(JSON, "Sink", "Next", {}), "Next": records}}
    check_sink(penstock, store, SlowSender(lambda number: lines({"n": number})), flow, arrived)
