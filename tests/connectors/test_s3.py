"""The S3 components against SeaweedFS. A relay before it shows the headers that it ignores, and makes faults."""

import json
import random
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from file_bench import BRISK, FileBench, SlowSender, kill_both
from relay import Relay
from rig import expect_all, until
from server_s3 import ACCESS_KEY, SECRET_KEY, SeaweedFs

PARTS = {"Multipart Threshold": "5 MB", "Multipart Part Size": "5 MB"}
LARGE = random.Random(1).randbytes(12 << 20)


@pytest.fixture(scope="module")
def s3(tmp_path_factory, keys):
    with SeaweedFs(tmp_path_factory.mktemp("s3"), keys.home) as server:
        yield server


@pytest.fixture
def bench(penstock, monkeypatch, tmp_path):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    return FileBench(penstock)


def hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ").encode()


def test_puts_objects_with_their_headers(s3, bench):
    at = {**s3.at(s3.bucket("put", has_versions=True)), "Object Key": "${mykey}"}
    described = {
        "Content Type": "text/csv",
        "Content Disposition": "attachment",
        "Cache Control": "max-age=5",
        "Storage Class": "StandardIA",
        "Object Tags Prefix": "mytag.",
        "Remove Tag Prefix": True,
        "Canned ACL": "BucketOwnerFullControl",
        "owner-name": "Åse ${mykey:length()}",
    }
    key = "a b/ü+%20?#&=.csv"
    with Relay(s3.port, lambda call, pass_on: (200, b"") if "granted" in call.target else pass_on(call)) as relay:
        at["Endpoint Override URL"] = relay.url
        granted = {"Read Permission User List": "u1, a@example.org", "Canned ACL": "Private", "Server Side Encryption": "aws_kms"}
        granted |= {"FullControl User List": "u2", "Read ACL User List": "u3", "Write ACL User List": "u4"}
        bench.sink("Described", "PutS3Object", {**at, **described, "Object Key": key})
        bench.sink("Granted", "PutS3Object", {**at, **granted, "Region": "attribute-defined-region"})
        bench.sink("Custom", "PutS3Object", {**at, **granted, "Region": "use-custom-region", "Custom Region": "${myregion}"})
        bench.sink("Plain", "PutS3Object", {**at, "Bucket": "${mybucket}", "note": "${mynote:urlDecode()}"})
        bench.start()
        bench.post("Described", b"1,2", {"mykey": "abc", "mytag.a": "x&y=z", "filename": "n.csv"})
        bench.post("Custom", b"x", {"mykey": "granted", "myregion": "eu-north-1"})
        bench.post("Granted", b"x", {"mykey": "granted"})
        for body, bucket, name, note in [
            (b"", "put", "empty", ""),
            (b"1", "put", "../public/note", ""),
            (b"2", "put/../public", "note", ""),
            (b"3", "put", "split", "a%0D%0Ax-amz-acl: public-read"),
            (b"4", "put", "", ""),
        ]:
            bench.post("Plain", body, {"mybucket": bucket, "mykey": name, "mynote": note})
        [sent], _, _ = bench.wait("Described", 1), bench.wait("Custom", 1), bench.wait("Plain", 1)
        causes = [file.attributes["s3.errorMessage"] for file in bench.wait("Plain", 4, "failure")]
        assert "code of a region" in bench.wait("Granted", 1, "failure")[0].attributes["s3.errorMessage"]

    for cause, expected in zip(causes, ["`..`", "name of a bucket", "line breaks", "is empty"], strict=True):
        assert expected in cause
    assert (s3.keys("put"), s3.get("put", key), s3.get("public", "note")) == ([key, "empty"], b"1,2", b"for all")
    head = s3.client.head_object(Bucket="put", Key=key)
    wanted = ["text/csv", 'attachment; filename="n.csv"', "max-age=5"]
    assert [head[name] for name in ("ContentType", "ContentDisposition", "CacheControl")] == wanted
    assert sent.pick("s3.contenttype", "s3.contentdisposition", "s3.cachecontrol") == wanted
    assert sent.pick("s3.key", "s3.version", "s3.etag") == [key, head["VersionId"], head["ETag"].strip('"')]
    assert sent.pick("s3.apimethod", "s3.usermetadata") == ["putobject", "owner-name=Åse 3"]
    assert s3.client.get_object_tagging(Bucket="put", Key=key)["TagSet"] == [{"Key": "a", "Value": "x&y=z"}]
    [first], [second] = ([call.headers for call in relay.calls if part in call.target] for part in (".csv", "granted"))
    assert [first["x-amz-storage-class"], first["x-amz-acl"]] == ["STANDARD_IA", "bucket-owner-full-control"]
    rights = [second[f"x-amz-grant-{right}"] for right in ("read", "full-control", "read-acp", "write-acp")]
    assert rights == ['id="u1", emailAddress="a@example.org"', 'id="u2"', 'id="u3"', 'id="u4"']
    assert (second["x-amz-server-side-encryption"], second.get("x-amz-acl")) == ("aws:kms", None)
    assert "/eu-north-1/s3/" in second["authorization"]


def test_uploads_in_parts_and_aborts_what_fails(s3, bench):
    def meddle(call, pass_on):
        if "broken" in call.target and "partNumber=2" in call.target:
            return 500, b"<Error><Code>InternalError</Code><Message>on purpose</Message></Error>"
        if "late" in call.target and call.method == "POST" and "uploadId" in call.target:
            return 200, b"  <Error><Code>InvalidPart</Code><Message>found out late</Message></Error>"
        status, body = pass_on(call)
        if call.method == "GET":
            body = re.sub(rb"<Initiated>.*?</Initiated>", b"", body)
            body = body.replace(b"<Key>abandoned</Key>", b"<Key>abandoned</Key><Initiated>%s</Initiated>" % hours_ago(3))
            body = body.replace(b"<Key>running</Key>", b"<Key>running</Key><Initiated>%s</Initiated>" % hours_ago(1))
        return status, body

    s3.bucket("parts")
    for key in ("abandoned", "running"):
        s3.client.create_multipart_upload(Bucket="parts", Key=key)
    with Relay(s3.port, meddle) as relay:
        bench.sink("Put", "PutS3Object", {**s3.at("parts", relay.url), **PARTS, "Multipart Upload Max Age Threshold": "2 hours"})
        bench.start()
        for name in ("whole", "broken", "late"):
            bench.post("Put", LARGE, {"filename": name})
        [sent], failed = bench.wait("Put", 1), bench.named("Put", 2, "failure")
    assert sent.attributes["s3.apimethod"] == "multipartupload" and sent.attributes["s3.etag"].endswith("-3")
    assert failed["broken"].pick("s3.statusCode", "s3.errorCode") == ["500", "InternalError"]
    assert failed["late"].pick("s3.errorCode", "s3.errorMessage") == ["InvalidPart", "found out late"]
    assert s3.keys("parts") == ["whole"] and s3.get("parts", "whole") == LARGE
    assert [upload["Key"] for upload in s3.client.list_multipart_uploads(Bucket="parts")["Uploads"]] == ["running"]


def test_streams_in_bounded_memory(s3, bench, penstock, tmp_path):
    (tmp_path / "in").mkdir()
    with (tmp_path / "in/huge").open("wb") as file:
        file.truncate(200 << 20)
    at = s3.at(s3.bucket("huge"))
    parts = {"Multipart Threshold": "5 MB", "Multipart Part Size": "100 MB"}
    processors = {
        "Get": {"type": "GetFile", "properties": {"Input Directory": str(tmp_path / "in")}, "routes": {"success": "Put"}},
        "Put": {"type": "PutS3Object", "properties": at | parts, "routes": {"success": "Fetch", "failure": "Put"}, **BRISK},
        "Fetch": {"type": "FetchS3Object", "properties": at, "routes": {"success": "Log", "failure": "Fetch"}, **BRISK},
        "Log": {"type": "LogMessage", "properties": {"Log Message": "fetched ${fileSize}"}, "routes": {"success": "drop"}},
    }
    penstock.start({"processors": processors})
    bench.wait_for_log(f"fetched {200 << 20}")
    assert penstock.node.megabytes("VmHWM") < 150


def test_fetches_and_deletes_ranges_and_versions(s3, bench):
    old = s3.put(s3.bucket("fetch", has_versions=True), "d/k", b"old")["VersionId"]
    about = {"Metadata": {"who": "=?UTF-8?B?w4VzZQ==?="}, "ContentType": "text/x-digits", "ContentDisposition": "inline"}
    new = s3.put("fetch", "d/k", b"0123456789", **about)
    s3.put("fetch", "large", LARGE)
    with Relay(s3.port) as relay:
        at = {**s3.at("fetch", relay.url), "Object Key": "${mykey}", "Version": "${myversion}"}
        bench.sink("Fetch", "FetchS3Object", {**at, "Requester Pays": True})
        bench.sink("Range", "FetchS3Object", {**at, "Range Start": "${mystart}", "Range Length": "3 B"})
        bench.sink("Rest", "FetchS3Object", {**at, "range-start": "7 B"})
        bench.sink("Delete", "DeleteS3Object", at)
        bench.start()
        for case, key, version in [("new", "d/k", ""), ("old", "d/k", old), ("large", "large", ""), ("none", "none", "")]:
            bench.post("Fetch", b"before", {"mycase": case, "mykey": key, "myversion": version})
        for start in ("0 B", "8 B", "99 B"):
            bench.post("Range", b"", {"mykey": "d/k", "mystart": start})
        bench.post("Rest", b"", {"mykey": "d/k"})
        got, [missing] = bench.named("Fetch", 3, by="mycase"), bench.wait("Fetch", 1, "failure")
        assert [file.content for file in bench.wait("Range", 2) + bench.wait("Rest", 1)] == [b"012", b"89", b"789"]
        assert bench.wait("Range", 1, "failure")[0].attributes["s3.statusCode"] == "416"
        for key, version in [("d/k", new["VersionId"]), ("large", ""), ("none", "")]:
            bench.post("Delete", b"", {"mykey": key, "myversion": version})
        bench.wait("Delete", 3)
    assert [got[case].content for case in ("new", "old", "large")] == [b"0123456789", b"old", LARGE]
    assert got["new"].pick("filename", "path", "who", "mime.type") == ["k", "d", "Åse", "text/x-digits"]
    assert got["new"].pick("s3.version", "s3.etag") == [new["VersionId"], new["ETag"].strip('"')]
    assert (missing.content, missing.pick("s3.statusCode", "s3.errorCode")) == (b"before", ["404", "NoSuchKey"])
    assert sum(call.headers.get("x-amz-request-payer") == "requester" for call in relay.calls) == 4
    assert (s3.keys("fetch"), s3.get("fetch", "d/k")) == (["d/k"], b"old")


def test_lists_every_page_once(s3, bench):
    names = {f"many/{number:04} +&<é" for number in range(1050)}
    s3.bucket("pages")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: s3.put("pages", name), names))
    ways = {"V1": {}, "V2": {"List Type": 2}, "Versions": {"Use Versions": True}}
    for name, way in ways.items():
        bench.source(name, "ListS3", {**s3.at("pages"), **way, "Record Writer": "JsonOut"}, schedule="500 ms")
    bench.start()
    for name in ways:
        assert {record["key"] for record in bench.records(name, 1050)} == names
    s3.put("pages", "a later one", b"12")
    for name in ways:
        assert [record["size"] for record in bench.records(name, 1051) if record["key"] not in names] == [2]


def test_lists_by_its_properties(s3, bench):
    s3.bucket("list", has_versions=True)
    versions = [s3.put("list", "in/a", body, Tagging="t=1", Metadata={"m": "2"})["VersionId"] for body in (b"1", b"22")]
    s3.put("list", "in/deep/b")
    s3.put("list", "out")
    s3.put("list", "gone")
    s3.client.delete_object(Bucket="list", Key="gone")
    at, details = s3.at("list"), {"Write Object Tags": True, "Write User Metadata": True}
    bench.source("Flat", "ListS3", {**at, **details, "Prefix": "in/", "Delimiter": "/"})
    bench.source("Versions", "ListS3", {**at, "Use Versions": True, "Listing Batch Size": 1})
    bench.source("Entities", "ListS3", {**at, "Listing Strategy": "entities"})
    bench.source("Again", "ListS3", {**at, "Listing Strategy": "none", "Prefix": "out"}, schedule="100 ms")
    bench.source("Young", "ListS3", {**at, "Minimum Object Age": "1 hour"})
    bench.source("Old", "ListS3", {**at, "Maximum Object Age": "1 ms"})
    time.sleep(0.01)
    bench.start()
    [flat] = bench.wait("Flat", 1)
    assert flat.pick("filename", "s3.length", "s3.tag.t", "s3.user.metadata.m", "s3.bucket") == ["in/a", "2", "1", "2", "list"]
    listed = {file.attributes["s3.version"]: file.pick("filename", "s3.isLatest") for file in bench.wait("Versions", 5)}
    assert [listed[version] for version in versions] == [["in/a", "false"], ["in/a", "true"]]
    assert set(bench.named("Entities", 3)) == {"in/a", "in/deep/b", "out"}
    until("repeats", lambda: len(bench.files("Again")) > 5)
    assert bench.files("Young") == bench.files("Old") == []
    s3.put("list", "in/a", b"33")
    assert len({file.attributes["s3.etag"] for file in bench.wait("Flat", 2)}) == 2


def test_lists_an_object_that_bears_the_start_of_its_long_upload(s3, bench):
    """Amazon dates an object so. SeaweedFS does not, so the relay rewrites the times."""
    began = hours_ago(5)

    def backdate(call, pass_on):
        status, body = pass_on(call)
        body = re.sub(rb"(<Key>slow</Key>.*?<LastModified>)[^<]*", rb"\g<1>" + began, body)
        body = re.sub(rb"<Initiated>.*?</Initiated>", b"", body)
        return status, body.replace(b"</Upload>", b"<Initiated>%s</Initiated></Upload>" % began)

    upload = {"Bucket": s3.bucket("slow"), "Key": "slow"}
    upload["UploadId"] = s3.client.create_multipart_upload(**upload)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.client.upload_part(**upload, PartNumber=1, Body=b"x")["ETag"]}
    s3.put("slow", "quick")
    with Relay(s3.port, backdate) as relay:
        bench.source("List", "ListS3", s3.at("slow", relay.url))
        bench.start()
        bench.wait("List", 1)
        s3.client.complete_multipart_upload(**upload, MultipartUpload={"Parts": [part]})
        times = {name: int(file.attributes["s3.lastModified"]) for name, file in bench.named("List", 2).items()}
    assert times["quick"] - times["slow"] > 4 * 3_600_000


def test_credentials_and_tls_right_and_wrong(s3, bench, keys, tmp_path, penstock):
    s3.put(s3.bucket("private"), "note", b"for us")
    (tmp_path / "keys.properties").write_text(f"# ours\naccessKey = {ACCESS_KEY}\nsecretKey={SECRET_KEY}\n")
    pair = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
    (tmp_path / "credentials").write_text(f"[other]\naws_access_key_id = x\naws_secret_access_key = y\n[ours]\n{pair}")
    (tmp_path / "config").write_text("[profile machine]\nrole_arn = r\ncredential_source = Ec2InstanceMetadata\n")
    sources = {
        "Keys": {"Access Key ID": ACCESS_KEY, "Secret Access Key": SECRET_KEY},
        "File": {"Credentials File": str(tmp_path / "keys.properties")},
        "Profile": {"Profile Name": "ours"},
        "Wrong": {"Access Key": ACCESS_KEY, "Secret Key": "not-the-secret"},
        "Anonymous": {"Use Anonymous Credentials": True},
        "Machine": {"Profile Name": "machine"},
        "Default": {"Use Default Credentials": True},
    }
    at = {"Bucket": "${mybucket}", "Object Key": "note", "Endpoint Override URL": s3.url}
    for name, source in sources.items():
        bench.services[f"{name} keys"] = {"type": "AWSCredentialsService", "properties": source}
        bench.sink(name, "FetchS3Object", {**at, "AWS Credentials Provider Service": f"{name} keys"})
    at |= s3.at("private", f"https://127.0.0.1:{s3.tls_port}")
    with Relay(s3.port) as proxy, socket.create_server(("127.0.0.1", 0)) as silent:
        bench.services |= {"Tls": keys.service(), "Proxy": proxy.as_proxy()}
        bench.sink("Trusting", "FetchS3Object", {**at, "SSL Context Service": "Tls"})
        bench.sink("Doubting", "FetchS3Object", at)
        bench.sink("Proxied", "FetchS3Object", {**at, "Endpoint Override URL": s3.url, "Proxy Configuration Service": "Proxy"})
        nowhere = {"Endpoint Override URL": f"http://127.0.0.1:{silent.getsockname()[1]}", "Communications Timeout": "200 ms"}
        bench.sink("Silent", "PutS3Object", at | nowhere)
        bench.start()
        for name in bench.sinks:
            bench.post(name, b"", {"mybucket": "private"})
        bench.post("Anonymous", b"", {"mybucket": "public"})
        for name in ("Keys", "File", "Profile", "Trusting", "Proxied"):
            assert bench.wait(name, 1)[0].content == b"for us"
        assert bench.wait("Anonymous", 1)[0].content == b"for all"
        for name, cause in {
            "Wrong": "SignatureDoesNotMatch",
            "Anonymous": "AccessDenied",
            "Machine": "instance metadata service",
            "Default": "instance metadata service",
            "Doubting": "certificate",
            "Silent": "silent",
        }.items():
            assert cause in json.dumps(bench.wait(name, 1, "failure")[0].attributes)
    assert [call.target for call in proxy.calls] == [f"{s3.url}/private/note"]
    assert SECRET_KEY not in penstock.log() and "not-the-secret" not in penstock.log()


def test_refuses_bad_settings(s3, bench):
    at = s3.at("any")
    bench.services["Role"] = {"type": "AWSCredentialsService", "properties": {"Assume Role ARN": "arn:aws:iam::1:role/r"}}
    bench.sink("Parts", "PutS3Object", {**at, "Multipart Part Size": "1 MB"})
    bench.sink("Login", "PutS3Object", {**at, "Endpoint Override URL": "http://me:hidden@127.0.0.1"})
    bench.source("Name", "ListS3", {**at, "Bucket": "a/b"})
    problems = bench.problems()
    found = {name.rpartition("/")[2]: kind for name, (kind, _) in problems.items()}
    assert found == {"Role": "unsupported", "Parts": "invalid", "Login": "invalid", "Name": "invalid"}
    assert "hidden" not in str(problems)


def test_neither_sink_nor_source_loses_anything_when_either_side_is_killed(s3, bench, penstock):
    """One flow puts objects, lists them and fetches them, since SeaweedFS is slow to come back."""
    at, sender = s3.at(s3.bucket("both")), SlowSender()
    bench.source("Fetch", "FetchS3Object", at)
    bench.processors["Fetch"]["routes"]["failure"] = "Fetch"
    bench.processors |= {
        "Listen": sender.listener("Sink"),
        "Sink": {"type": "PutS3Object", "properties": at, "routes": {"success": "drop", "failure": "Sink"}, **BRISK},
        "List": {"type": "ListS3", "properties": at, "routes": {"success": "Fetch"}, **BRISK},
    }

    def move_on():
        goal = len(bench.files("Fetch")) + 20
        until("more to be fetched", lambda: len(bench.files("Fetch")) >= goal)

    bench.start()
    with sender:
        kill_both(penstock, s3, move_on)
    expect_all(sender.acknowledged, lambda: bench.lines("Fetch"))
    assert {s3.get("both", key) for key in s3.keys("both")} >= set(sender.acknowledged)
    listed = {file.attributes["uuid"]: tuple(file.pick("filename", "s3.lastModified")) for file in bench.files("Fetch")}
    assert len(set(listed.values())) == len(listed)
