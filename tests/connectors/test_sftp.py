"""The SFTP components against OpenSSH, and against AsyncSSH for passwords and for what OpenSSH never does."""

import os
import random
import socket
import subprocess
import time

import pytest
from file_bench import BRISK, FileBench, SlowSender, check_sink, kill_both
from rig import expect_all, until
from server_sftp import PASSPHRASE, PASSWORD, AsyncSsh, OpenSsh, make_key

LARGE = random.Random(1).randbytes((5 << 20) + 123)
PUT, FETCH = ("success", "failure", "reject"), ("success", "comms.failure", "not.found", "permission.denied")
OFTEN = {"Polling Interval": "50 ms"}


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with OpenSsh(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def odd(tmp_path_factory):
    with AsyncSsh(tmp_path_factory.mktemp("asyncssh")) as server:
        yield server


@pytest.fixture
def bench(penstock, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    return FileBench(penstock)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "remote").mkdir()
    return tmp_path / "remote"


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_puts_files_whole_and_flushed(sshd, bench, root):
    at = {**sshd.login(), "Remote Path": f"{root}/${{mydir}}", "Create Directory": True}
    stamps = {"Permissions": "rw-r-----", "Last Modified Time": "2020-01-02T03:04:05+0100", "Remote Group": os.getgid()}
    bench.fed("Put", "PutSFTP", at | stamps, *PUT)
    bench.fed("Temporary", "PutSFTP", {**at, "Temporary Filename": "${filename}.part", "Permissions": "600"}, *PUT)
    bench.fed("Direct", "PutSFTP", {**at, "Dot Rename": False, "Reject Zero-Byte Files": False, "Create Directory": False}, *PUT)
    bench.start()
    bench.post("Put", LARGE, {"filename": "large", "mydir": "a/b"})
    bench.post("Put", b"", {"filename": "empty"})
    for name, directory in [("../escaped", ""), ("..", ""), ("escaped", "a/../..")]:
        bench.post("Put", b"x", {"filename": name, "mydir": directory})
    bench.post("Temporary", b"t", {"filename": "t"})
    bench.post("Direct", b"", {"filename": "d"})
    bench.post("Direct", b"x", {"filename": "d", "mydir": "missing"})
    for name, counts in {"Put": (1, 3, 1), "Temporary": (1, 0, 0), "Direct": (1, 1, 0)}.items():
        for relationship, count in zip(PUT, counts, strict=True):
            bench.wait(name, count, relationship)
    assert contents(root) == {"a/b/large": LARGE, "t": b"t", "d": b""} and not (root.parent / "escaped").exists()
    large = (root / "a/b/large").stat()
    assert (large.st_mode & 0o777, large.st_mtime, (root / "t").stat().st_mode & 0o777) == (0o640, 1577930645, 0o600)
    log = (sshd.home / "sftp.log").read_text()
    steps = [f'fsync "{root}/a/b/.large"', f'posix-rename old "{root}/a/b/.large"', f'fsync "{root}/a/b"']
    assert [log.index(step) for step in steps] == sorted(map(log.index, steps))
    assert f'fsync "{root}/t.part"' in log and f'fsync "{root}/d"' in log


def test_resolves_conflicts(sshd, bench, root):
    ways = {
        "NONE": "success",
        "REPLACE": "success",
        "IGNORE": "success",
        "RENAME": "success",
        "REJECT": "reject",
        "FAIL": "failure",
    }
    fill(root, dict.fromkeys([*ways, "1.RENAME"], b"old"))
    at = {**sshd.login(), "Remote Path": str(root)}
    for way in ways:
        bench.fed(way, "PutSFTP", {**at, "Conflict Resolution": way}, *PUT)
    bench.fed("Race", "PutSFTP", at, *PUT, **{"concurrent-tasks": 4})
    bench.start()
    for way in ways:
        bench.post(way, b"new", {"filename": way})
    for letter in b"abcdefgh":
        bench.post("Race", bytes([letter]) * 500_000, {"filename": "race"})
    names = [bench.wait(way, 1, relationship)[0].attributes["filename"] for way, relationship in ways.items()]
    bench.wait("Race", 8)
    found = contents(root)
    assert len(set(found.pop("race"))) == 1 and "2.RENAME" in names
    assert {name for name, content in found.items() if content == b"new"} == {"NONE", "REPLACE", "2.RENAME"} and len(found) == 8


def test_lists_by_its_properties(sshd, bench, root, tmp_path):
    fill(root, {"a.txt": b"1", "b.log": b"12345", ".hidden": b"", ".dir/h": b"", "x/c.txt": b"1", "y/d.txt": b"1", "old": b"1"})
    fill(tmp_path, {"elsewhere/e": b"1"})
    os.utime(root / "old", (1e9, 1e9))
    (root / "a.txt").chmod(0o640)
    (root / "link").symlink_to(tmp_path / "elsewhere")
    (root / "x/loop").symlink_to(root)
    deep, top = {"Search Recursively": True}, {"a.txt", "b.log", "old"}
    cases = {
        "Top": ({}, top),
        "Deep": (deep, top | {"c.txt", "d.txt"}),
        "Links": ({**deep, "follow-symlink": True}, top | {"c.txt", "d.txt", "e"}),
        "Dotted": ({"Ignore Dotted Files": False}, top | {".hidden"}),
        "Filtered": ({**deep, "File Filter Regex": r".*\.txt", "Path Filter Regex": "x"}, {"a.txt", "c.txt"}),
        "Large": ({"Minimum File Size": "2 B"}, {"b.log"}),
        "Small": ({"Maximum File Size": "2 B", "Maximum File Age": "1 day"}, {"a.txt"}),
        "Aged": ({"Minimum File Age": "1 day"}, {"old"}),
        "Window": ({"Listing Strategy": "entities", "Entity Tracking Initial Listing Target": "window"}, top - {"old"}),
    }
    at = {**sshd.login(), "Remote Path": str(root)}
    for name, (properties, _) in cases.items():
        bench.source(name, "ListSFTP", at | properties, schedule="200 ms")
    bench.source("Records", "ListSFTP", {**at, "Record Writer": "JsonOut"}, schedule="200 ms")
    bench.start()
    for name, (_, names) in cases.items():
        assert set(bench.named(name, len(names))) == names, name
    about = bench.named("Top", 3)["a.txt"].pick("path", "file.size", "file.permissions", "file.owner", "sftp.remote.port")
    assert about == [str(root), "1", "rw-r-----", str(os.getuid()), str(sshd.port)]
    assert [(it["filename"], it["lastModified"]) for it in bench.records("Records", 3)][0] == ("old", 10**12)
    fill(tmp_path, {"moved": b"1", "new": b"1"})
    os.utime(tmp_path / "moved", (time.time() - 3600,) * 2)
    for name in ("moved", "new"):
        (tmp_path / name).rename(root / name)
    assert set(bench.named("Window", 4)) >= {"moved", "new"} and set(bench.named("Top", 4)) == top | {"new"}


def test_fetches_and_completes(sshd, bench, root):
    fill(root, {"large": LARGE, "empty": b"", "delete": b"d", "move": b"m", "stay": b"s", "swap": b"new"})
    fill(root, {"done/stay": b"old", "done/swap": b"old", "../secret": b"x"})
    at = {**sshd.login(), "Remote File": f"{root}/${{myname}}"}
    moving = {"Completion Strategy": "Move File", "Move Destination Directory": f"{root}/${{mydir}}", "Create Directory": True}
    bench.fed("Keep", "FetchSFTP", {**at, "Log Level When File Not Found": "WARN"}, *FETCH)
    bench.fed("Delete", "FetchSFTP", {**at, "Completion Strategy": "Delete File"}, *FETCH)
    bench.fed("Move", "FetchSFTP", at | moving, *FETCH)
    bench.fed("Replace", "FetchSFTP", {**at, **moving, "Move Conflict Resolution": "REPLACE"}, *FETCH)
    bench.start()
    for name in ("none", "large", "empty"):
        bench.post("Keep", b"before", {"myname": name})
    for sink, name, directory in [
        ("Delete", "delete", ""),
        ("Delete", "../secret", ""),
        ("Move", "move", "new/dir"),
        ("Move", "stay", "done"),
        ("Replace", "swap", "done"),
    ]:
        bench.post(sink, b"", {"myname": name, "mydir": directory})
    kept = bench.named("Keep", 2)
    assert (kept["large"].content, kept["empty"].content, kept["large"].attributes["path"]) == (LARGE, b"", str(root))
    [missing] = bench.wait("Keep", 1, "not.found")
    assert (missing.content, missing.attributes["fetch.failure.reason"]) == (b"before", "not.found")
    bench.wait_for_log("WARN", "No such file")
    bench.wait("Delete", 1, "comms.failure")
    bench.wait_for_log("stay", "stays on the server")
    left = {"large": LARGE, "empty": b"", "new/dir/move": b"m", "stay": b"s", "done/stay": b"old", "done/swap": b"new"}
    until("the files to be moved", lambda: not any((root / name).exists() for name in ("delete", "move", "swap")))
    assert contents(root) == left and (root.parent / "secret").exists()


def test_gets_files(sshd, bench, root):
    fill(root, {"take/large": LARGE, "take/deep/b": b"b", "take/.partial": b"p", "keep/a": b"a"})
    fill(root, {f"few/{number}": b"x" for number in range(5)} | {f"sorted/{number}": b"x" for number in range(5)})
    at = sshd.login()
    bench.source("Take", "GetSFTP", {**at, **OFTEN, "Remote Path": f"{root}/take", "Search Recursively": True})
    bench.source("Keep", "GetSFTP", {**at, **OFTEN, "Remote Path": f"{root}/keep", "Delete Original": False})
    bench.source("Few", "GetSFTP", {**at, "Remote Path": f"{root}/few", "Remote Poll Batch Size": 3, "Polling Interval": "1 day"})
    ordered = {"Remote Path": f"{root}/sorted", "Use Natural Ordering": True, "Max Selects": 2}
    bench.source("Sorted", "GetSFTP", at | ordered, schedule="1 day")
    bench.start()
    taken = bench.named("Take", 2)
    assert taken["large"].content == LARGE and taken["b"].pick("path", "file.size") == [f"{root}/take/deep/", "1"]
    until("the deletions", lambda: not any((root / "take" / name).exists() for name in ("large", "deep/b")))
    until("repeats", lambda: len(bench.files("Keep")) > 5)
    assert len(bench.wait("Few", 3)) == 3 and set(bench.named("Sorted", 2)) == {"0", "1"}
    assert (root / "take/.partial").exists()


def test_checks_host_keys_and_user_keys(sshd, bench, root, tmp_path, penstock):
    name, (right, second), wrong = f"[127.0.0.1]:{sshd.port}", sshd.host_keys.values(), make_key(tmp_path / "stranger")
    lists = {"Second": f"{name} {second}", "Hashed": f"{name} {right}", "Changed": f"{name} {wrong}", "Unknown": f"other {right}"}
    lists["Revoked"] = f"{name} {right}\n@revoked * {right}"
    fill(tmp_path, {f"hosts/{case}": f"{text}\n".encode() for case, text in lists.items()})
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", tmp_path / "hosts/Hashed"], check=True, capture_output=True)
    fill(tmp_path, {".ssh/known_hosts": lists["Second"].encode()})
    narrow = {"Ciphers Allowed": "unheard-of,aes128-ctr", "Message Authentication Codes Allowed": "hmac-sha2-256"}
    narrow |= {"Key Exchange Algorithms Allowed": "ecdh-sha2-nistp256", "Key Algorithms Allowed": "ssh-ed25519"}
    cases = {case: {"Host Key File": str(tmp_path / "hosts" / case)} for case in lists} | {
        "Usual": {"Host Key File": None},
        "Lax": {"Host Key File": str(tmp_path / "hosts/Changed"), "Strict Host Key Checking": False},
        "Narrow": {**narrow, "Use Compression": True},
        "Locked": {"Private Key Path": str(sshd.home / "locked"), "Private Key Passphrase": PASSPHRASE},
        "Misspelt": {"Private Key Path": str(sshd.home / "locked"), "Private Key Passphrase": "not-the-words"},
        "Stranger": {"Private Key Path": str(tmp_path / "stranger")},
    }
    refusals = dict.fromkeys(["Changed", "Unknown", "Lax"], "not among those known")
    refusals |= {"Revoked": "is revoked", "Misspelt": "cannot use the key", "Stranger": "refused the login"}
    for case, properties in cases.items():
        bench.fed(case, "PutSFTP", {**sshd.login(), "Remote Path": str(root), **properties}, *PUT)
    bench.start()
    for case in cases:
        bench.post(case, LARGE[:100_000] * 3, {"filename": case})
    for case in cases:
        bench.wait(case, 1, "failure" if case in refusals else "success")
    for case, cause in refusals.items():
        bench.wait_for_log(case, cause)
    assert contents(root) == dict.fromkeys(cases.keys() - refusals.keys(), LARGE[:100_000] * 3)
    log = sshd.log.read_text()
    assert "cipher: aes128-ctr MAC: hmac-sha2-256 compression: zlib" in log and "kex: algorithm: ecdh-sha2-nistp256" in log
    assert PASSPHRASE not in penstock.log() and "not-the-words" not in penstock.log()


def test_sends_a_password_only_to_the_first_key_seen(odd, bench, penstock):
    for name, login in {"Right": {}, "Dialogue": {"Username": "dialogue"}, "Wrong": {"Password": "not-the-one"}}.items():
        bench.fed(name, "PutSFTP", odd.login() | login, *PUT)
    bench.start()
    for name, relationship in {"Right": "success", "Dialogue": "success", "Wrong": "failure"}.items():
        bench.post(name, b"x", {"filename": name})
        bench.wait(name, 1, relationship)
    bench.wait_for_log("SHA256:", "trusted unchecked")
    assert contents(odd.root) == {"Right": b"x", "Dialogue": b"x"}
    odd.kill()
    odd.key.unlink()
    make_key(odd.key)
    odd.log.write_text("")
    odd.start()
    bench.post("Right", b"y", {"filename": "later"})
    bench.wait("Right", 1, "failure")
    bench.wait_for_log("not the one that it showed before")
    assert "password of" not in odd.log.read_text()
    assert PASSWORD not in penstock.log() and "not-the-one" not in penstock.log()


def test_copes_with_an_odd_server(odd, bench):
    fill(odd.root, {"in/large": LARGE[:1_200_000], "in/denied": b"x", "outside": b"x", "growing": b"1", "stalling": b"x"})
    fetch = {**odd.login(), "Remote File": "${myname}", "Completion Strategy": "Delete File"}
    bench.source(
        "Get", "GetSFTP", {**odd.login(), **OFTEN, "Remote Path": "in", "Ignore Dotted Files": False, "Remote Poll Batch Size": 1}
    )
    bench.fed("Fetch", "FetchSFTP", fetch, *FETCH)
    bench.fed("Stall", "FetchSFTP", {**fetch, "Data Timeout": "1 sec"}, *FETCH)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        bench.fed("Silent", "FetchSFTP", {**fetch, "Port": silent.getsockname()[1], "Connection Timeout": "200 ms"}, *FETCH)
        bench.start()
        for sink, name, relationship in [
            ("Fetch", "growing", "success"),
            ("Fetch", "in/denied", "permission.denied"),
            ("Stall", "stalling", "comms.failure"),
            ("Silent", "any", "comms.failure"),
        ]:
            bench.post(sink, b"", {"myname": name})
            bench.wait(sink, 1, relationship)
    assert bench.wait("Get", 1)[0].content == LARGE[:1_200_000]
    bench.wait_for_log("../outside", "no plain name")
    until("the deletion", lambda: not (odd.root / "in/large").exists())
    bench.stop()
    assert set(contents(odd.root)) == {"in/denied", "outside", "growing", "stalling"}


def test_handles_need_not_be_text(odd, bench):
    """AsyncSSH counts its handles up in binary, so that from the 128th on they are not UTF-8."""
    fill(odd.root, {f"in/{number}": b"x" for number in range(140)})
    bench.source("Get", "GetSFTP", {**odd.login(), "Remote Path": "in", "Polling Interval": "1 day", "Delete Original": False})
    bench.start()
    assert len(bench.named("Get", 140)) == 140


def test_a_sink_loses_nothing_when_either_side_is_killed(sshd, penstock, root):
    routes = {"success": "drop", "failure": "Sink", "reject": "drop"}
    sink = {"type": "PutSFTP", "properties": {**sshd.login(), "Remote Path": str(root)}, "routes": routes, **BRISK}
    check_sink(
        penstock, sshd, SlowSender(), {"processors": {"Sink": sink}}, lambda: [it.read_bytes() for it in root.glob("[!.]*")]
    )


@pytest.mark.parametrize("kind", ["GetSFTP", "FetchSFTP"])
def test_a_source_loses_nothing_when_either_side_is_killed(sshd, bench, penstock, root, kind):
    written = []

    def move_on():
        goal = len(written) + 1
        for number in range(len(written), len(written) + 60):
            written.append(b"file %d" % number)
            (root / ".new").write_bytes(written[-1])
            (root / ".new").rename(root / str(number))
        until("some of them", lambda: len(bench.files("Take")) >= goal)

    at = {**sshd.login(), "Remote Path": str(root)}
    if kind == "GetSFTP":
        bench.source("Take", kind, {**at, **OFTEN, "Max Selects": 5}, schedule="50 ms")
    else:
        fetch = {**sshd.login(), "Remote File": "${path}/${filename}", "Completion Strategy": "Delete File"}
        bench.source("Take", kind, fetch, schedule="5 ms")
        bench.processors["Take"]["routes"] |= {"comms.failure": "Take", "not.found": "drop", "permission.denied": "drop"}
        bench.processors["List"] = {"type": "ListSFTP", "properties": at, "routes": {"success": "Take"}, **BRISK}
    bench.start()
    kill_both(penstock, sshd, move_on)
    expect_all(written, lambda: bench.lines("Take"))
