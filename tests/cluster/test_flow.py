"""One flow on every node: edits, the vote at a cold start, and who may join."""

import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from node import Failure
from nodes import Cluster, Refused, flow
from rig import until
from zookeeper import ZooKeeper


def labelled(text):
    return {**flow(), "labels": [{"text": text}]}


def test_edits_on_all_nodes_at_once_reach_all_in_one_order(cluster, zookeeper):
    one, two, three = cluster.start(flow())

    def edit(member):
        made = []
        while len(made) < 4:
            try:
                member.label(text := f"confidential {member.name} {len(made)}")
                made.append(text)
            except Refused as refusal:
                assert refusal.status == 409
        return made

    with ThreadPoolExecutor() as pool:
        made = [text for texts in pool.map(edit, cluster) for text in texts]
    until("one order", lambda: one.labels() == two.labels() == three.labels())
    assert sorted(one.labels()) == sorted(made)
    assert b"/flow" in zookeeper.stored() and b"confidential" not in zookeeper.stored()

    stale = three.processor("Store")
    one.switch("Store", "STOPPED")
    with pytest.raises(Refused, match="400|409"):
        three.ask("PUT", f"/processors/{stale['id']}/run-status", {"revision": stale["revision"], "state": "RUNNING"})
    assert three.processor("Store")["component"]["state"] == "STOPPED"
    assert "local user" in three.command("flow", "history", "-n", "1")

    user = two.ask("POST", "/tenants/users", {"revision": {"version": 0}, "component": {"identity": "auditor"}})
    until("the user", lambda: b"auditor" in one.raw("GET", "/tenants/users"))
    one.ask("DELETE", f"/tenants/users/{user['id']}?version={user['revision']['version']}")
    until("the user to go", lambda: b"auditor" not in three.raw("GET", "/tenants/users"))


@pytest.mark.long
def test_a_flow_may_be_larger_than_a_znode(cluster):
    texts = [secrets.token_hex(30_000) for _ in range(25)]
    one, two, _ = cluster.start({**flow(), "labels": [{"text": text} for text in texts]})
    for text in ("first", "second"):
        one.label(text)
    until("the edits", lambda: two.labels() == [*texts, "first", "second"])


def test_the_most_votes_win_and_the_loser_keeps_a_backup(cluster):
    one, two, three = cluster
    one.start(labelled("odd"))
    one.becomes("CONNECTING", "vote")
    assert one.post("while the vote is open")
    two.start(labelled("usual"))
    three.start(labelled("usual"))
    cluster.settle()
    assert [member.labels() for member in cluster] == [["usual"]] * 3
    assert "odd" in (one.data / "history/overruled-1.yaml").read_text()
    one.command("flow", "undo", "1")
    until("the backup", lambda: two.labels() == ["odd"])


@pytest.mark.long
def test_a_cold_start_keeps_edits_that_most_nodes_missed_and_takes_a_file_that_all_were_given(cluster):
    one, two, three = cluster.start(flow())
    two.stop()
    three.stop()
    one.label("late")
    one.stop()
    two.start()
    three.start()
    two.becomes("CONNECTED")
    assert two.labels() == ["late"]
    two.stop()
    three.stop()
    for member in cluster:
        member.start(labelled("deployed"), "--take", "file")
    cluster.settle()
    assert [member.labels() for member in cluster] == [["deployed"]] * 3


@pytest.mark.long
def test_the_vote_ends_after_its_wait(cluster):
    one = cluster.members[0]
    one.start(flow(), "--vote-wait", "2 sec")
    one.becomes("CONNECTED")
    assert cluster.readers(cluster.append(3)) == ["one"] * 3


@pytest.mark.long
def test_no_change_orphans_the_data_of_any_node(cluster):
    full = flow()
    full["processors"]["Receive"]["routes"] = {"success": "Spare"}
    full["funnels"] = {"Spare": {}}
    one, two, three = cluster.start(full)
    assert three.post("kept")
    connection = one.connection("Receive")
    one.switch("Receive", "STOPPED")
    removal = f"/connections/{connection['id']}?version={connection['revision']['version']}"
    with pytest.raises(Refused, match=f"409 .*1 in Receive/success/Spare on {three.address}"):
        one.ask("DELETE", removal)
    three.stop()
    until("it to be missed", lambda: one.connected() == 2)
    one.ask("DELETE", removal)
    three.start()
    three.becomes("DISCONNECTED", "1 in Receive/success/Spare")
    assert (three.health()[0], three.held()) == (503, 1)
    until("the reason", lambda: "Receive/success/Spare" in two.command("cluster"))
    three.ask("POST", f"/flowfile-queues/{connection['id']}/drop-requests")
    three.becomes("CONNECTED")


def test_a_node_needs_the_allow_list_and_the_key(cluster):
    one, two, _ = cluster
    one.start(flow(), "--vote-candidates", "1")
    one.becomes("CONNECTED")
    guest = cluster.guest("guest")
    guest.settings["cluster-allow"] = "one;guest"
    guest.start(flow())
    guest.becomes("DISCONNECTED", "does not list CN=guest")
    (cluster.home / "other").write_text(secrets.token_hex(32))
    two.settings["secrets-key"] = str(cluster.home / "other")
    two.start(flow())
    two.becomes("DISCONNECTED", "--secrets-key")
    assert list(one.nodes()) == [one.address]


def test_what_a_cluster_cannot_run_is_refused_by_name(cluster, program):
    one, wrong = cluster.members[0], flow()
    wrong["processors"]["Store"]["primary-node-only"] = True
    with pytest.raises(Failure):
        one.start(wrong)
    assert "`Store` has input" in one.log()
    done = subprocess.run(
        [program, "run", one.file, "--data", one.data, "--zookeeper", "127.0.0.1:1"],
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )
    assert done.returncode == 2 and "needs --cluster" in done.stderr


def test_zookeeper_over_tls_and_with_a_login(program, certs, tmp_path_factory):
    home = tmp_path_factory.mktemp("c")
    with ZooKeeper(home, certs) as server:
        cluster = Cluster(program, home, certs, server.port)
        try:
            for member, password in zip(cluster, ["right", "right", "wrong"], strict=True):
                (member.home / "login").write_text(f"penstock:{password}\n")
                member.settings |= {
                    "zookeeper-tls": "true",
                    "zookeeper-login": str(member.home / "login"),
                    "vote-candidates": "1",
                }
                member.start(flow())
                member.becomes("CONNECTED") if password == "right" else member.becomes("DISCONNECTED", "--zookeeper-login")
        finally:
            cluster.close()
