"""Nodes and ZooKeeper fail under load, with the default timeouts."""

import shutil
import signal
import time

import pytest
from load import Load
from nodes import Refused, flow
from rig import until

PRIMARY, COORDINATOR = "Primary Node", "Cluster Coordinator"


def successor(cluster, role, gone):
    began = time.monotonic()
    member = cluster.holder(role, gone, seconds=15)
    print(f"a new {role} after {time.monotonic() - began:.1f} s")
    return member


def states(member):
    """What the node has of Tail's state, and what ZooKeeper has."""
    state = member.ask("GET", f"/processors/{member.processor('Tail')['id']}/state")["componentState"]
    return state["localState"]["state"], state["clusterState"]["state"]


def published(member):
    until("the state to be in ZooKeeper", lambda: (both := states(member))[0] == both[1] != [])
    return states(member)[1]


@pytest.mark.parametrize("role", [PRIMARY, pytest.param(COORDINATOR, marks=pytest.mark.long)])
def test_a_killed_node_is_replaced_and_loses_nothing(cluster, role):
    with Load(cluster.start(flow())) as load:
        victim = cluster.holder(role)
        victim.kill()
        heir = successor(cluster, role, victim)
        load.goes_on(*cluster.others(victim))
        heir.label("made while one was down")
        until("the record", lambda: "heartbeats" in heir.nodes()[victim.address]["events"][0]["message"])
        # Its state and its lanes must follow a change in the number of shards.
        victim.settings["shards"] = "1"
        victim.start()
        cluster.settle()
        assert victim.labels() == ["made while one was down"]
        load.goes_on()


@pytest.mark.long
@pytest.mark.parametrize("fault", ["pause", "partition"])
def test_a_primary_that_is_away_past_its_session_loses_nothing(cluster, fault):
    with Load(cluster.start(flow())) as load:
        victim = cluster.holder(PRIMARY)
        victim.process.send_signal(signal.SIGSTOP) if fault == "pause" else victim.wires.whole.clear()
        successor(cluster, PRIMARY, victim)
        load.goes_on(*(cluster.others(victim) if fault == "pause" else cluster))
        victim.process.send_signal(signal.SIGCONT) if fault == "pause" else victim.wires.whole.set()
        cluster.settle()
        load.goes_on()


@pytest.mark.parametrize("fault", ["pause", pytest.param("partition", marks=pytest.mark.long)])
def test_a_cut_off_node_does_not_act_as_primary(cluster, fault):
    old = cluster.start(flow()).holder(PRIMARY)
    assert cluster.readers(cluster.append(10)) == [old.name] * 10
    published(old)
    if fault == "pause":
        old.process.send_signal(signal.SIGSTOP)
    else:
        # It reads these, and its write of their state hangs in the wire until after its term.
        old.wires.whole.clear()
        cluster.append(10)
    new = successor(cluster, PRIMARY, old)
    later = cluster.append(10)
    cluster.readers(later)
    state = published(new)
    old.process.send_signal(signal.SIGCONT)
    old.wires.whole.set()
    cluster.settle()
    until("it to step down", lambda: "no longer the primary" in old.log())
    until("it to drain", lambda: old.held() == 0)
    assert cluster.readers(later) == [new.name] * 10
    assert states(old)[0] != state == states(old)[1]


def test_each_new_primary_goes_on_where_the_last_left_off_and_a_rejoined_node_stands_again(cluster):
    first = cluster.start(flow()).holder(PRIMARY)
    second, third = cluster.others(first)
    assert first.command("cluster", "disconnect", third.address) == "DISCONNECTED\n"
    assert third.health()[0] == 503
    assert cluster.readers(cluster.append(100)) == [first.name] * 100
    second.command("cluster", "disconnect", first.address)
    assert cluster.readers(cluster.append(100)) == [second.name] * 100
    first.command("cluster", "connect", first.address)
    first.command("cluster", "disconnect", second.address)
    assert cluster.readers(cluster.append(100)) == [first.name] * 100
    first.command("cluster", "connect", third.address)
    first.stop()
    assert successor(cluster, PRIMARY, first) is third
    cluster.readers(cluster.append(100))
    first.start()
    assert len(cluster.readers(range(1, 401))) == 400


@pytest.mark.parametrize("loses_data", [False, pytest.param(True, marks=pytest.mark.long)])
def test_data_flows_while_zookeeper_is_down_and_only_edits_and_the_primary_wait(cluster, zookeeper, loses_data):
    with Load(cluster.start(flow())) as load:
        primary = cluster.holder(PRIMARY)
        primary.label("before")
        zookeeper.kill()
        until("it to step down", lambda: "no longer the primary" in primary.log())
        restarted = cluster.others(primary)[0]
        restarted.kill()
        restarted.start()
        load.goes_on()
        for member in cluster:
            member.becomes("CONNECTING")
            assert member.health()[0] == 200
        with pytest.raises(Refused, match="503 .*ZooKeeper"):
            primary.label("meanwhile")
        if loses_data:
            shutil.rmtree(zookeeper.data)
        zookeeper.start()
        cluster.settle()
        restarted.label("after")
        until("the edit", lambda: primary.labels() == ["before", "after"])
        load.goes_on()


@pytest.mark.long
def test_an_offloaded_node_hands_over_every_queue_and_can_be_removed(cluster):
    with Load(cluster.start(flow())) as load:
        leaver = cluster.holder(PRIMARY)
        stayer = cluster.others(leaver)[0]
        stayer.switch("Store", "STOPPED")
        until("a backlog", lambda: leaver.held() > 200)
        with pytest.raises(Refused, match="is CONNECTED"):
            stayer.command("cluster", "remove", leaver.address)
        # A crash in the middle leaves FlowFiles in doubt, in queues that only an offloading node has.
        for other in cluster.others(leaver):
            other.process.send_signal(signal.SIGSTOP)
        leaver.command("cluster", "offload", leaver.address, "--no-wait")
        leaver.becomes("OFFLOADING", "handing")
        leaver.kill()
        for other in cluster.others(leaver):
            other.process.send_signal(signal.SIGCONT)
        leaver.start()
        leaver.becomes("OFFLOADED")
        assert (leaver.held(), leaver.health()[0], leaver.post("too late")) == (0, 503, False)
        stored = len(leaver.stored())
        until("it to be seen", lambda: stayer.nodes()[leaver.address]["status"] == "OFFLOADED")
        stayer.command("cluster", "remove", leaver.address)
        leaver.becomes("DISCONNECTED", "removed")
        leaver.stop()
        assert leaver.address not in stayer.command("cluster")
        until("the others to be back", lambda: [it["status"] for it in stayer.nodes().values()] == ["CONNECTED"] * 2)
        stayer.switch("Store", "RUNNING")
        load.goes_on(*cluster.others(leaver))
    assert len(leaver.stored()) == stored


def test_an_offload_ignores_back_pressure_and_the_node_can_come_back(cluster):
    one, two, _ = cluster.start(flow(**{"back-pressure": 5, "load-balance": "off"}))
    one.switch("Name", "STOPPED")
    until("the stop", lambda: all(it.processor("Name")["component"]["state"] == "STOPPED" for it in cluster))
    assert all(member.post("post") for member in cluster for _ in range(5))
    assert two.command("cluster", "offload", one.address) == "OFFLOADED\n"
    assert (one.held(), sum(member.held() for member in cluster)) == (0, 15)
    two.switch("Name", "RUNNING")
    assert two.command("cluster", "connect", one.address) == "CONNECTED\n"
    until("the backlog", lambda: cluster.stored()["post"] == 15)
    assert one.post("back")
