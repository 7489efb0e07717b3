"""Load balancing, what one node shows of all, and how clients find them."""

import http.client
import json
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from node import accepts, request
from nodes import Refused, flow
from rig import Daemon, until
from wires import free_ports


def homes(cluster, posts):
    """Waits for the posts, and gives the nodes that have each key."""
    until("the posts", lambda: cluster.stored().total() >= posts)
    assert cluster.stored().total() == posts
    found = {}
    for member in cluster:
        for text in member.stored():
            found.setdefault(text.split()[0], set()).add(member.name)
    return found


def test_by_attribute_a_key_has_one_node_and_waits_for_it(cluster):
    cluster.start(flow(**{"load-balance": "by-attribute", "partition-attribute": "key", "load-balance-compression": "all"}))
    keys = [f"key-{number}" for number in range(40)]
    assert all(member.post(f"{key} {'x' * 50_000}", key) for member in cluster for key in keys)
    before = homes(cluster, 120)
    assert all(len(names) == 1 for names in before.values()) and len(set().union(*before.values())) == 3
    one, _, three = cluster
    three.stop()
    assert all(one.post(key, key) for key in keys)
    waiting = list(before.values()).count({"three"})
    until("the others' keys", lambda: one.held() == waiting and cluster.stored().total() == 160 - waiting)
    three.start()
    assert homes(cluster, 160) == before


@pytest.mark.long
def test_single_node_brings_everything_to_one(cluster):
    cluster.start(flow(**{"load-balance": "single-node"}))
    assert all(member.post("same") for member in cluster for _ in range(10))
    assert len(homes(cluster, 30)["same"]) == 1


def test_any_node_shows_and_empties_the_queues_of_all_and_searches_their_provenance(cluster):
    one, two, three = cluster.start(flow(**{"load-balance": "off"}))
    one.switch("Name", "STOPPED")
    until("the stop", lambda: all(it.processor("Name")["component"]["state"] == "STOPPED" for it in cluster))
    assert all(member.post(f"to {member.name}") for member in (one, two, two, three))
    ids = {member.name: one.nodes()[member.address]["nodeId"] for member in cluster}
    connection = one.connection("Receive")
    assert connection["status"]["aggregateSnapshot"]["flowFilesQueued"] == 4
    assert one.processor("Receive")["status"]["aggregateSnapshot"]["flowFilesOut"] == 4
    assert one.ask("GET", f"/flow/status?clusterNodeId={ids['two']}")["controllerStatus"]["flowFilesQueued"] == 2

    queue = f"/flowfile-queues/{connection['id']}"
    listing = one.ask("POST", f"{queue}/listing-requests")["listingRequest"]
    contents = [
        (it["clusterNodeId"], one.raw("GET", f"{queue}/flowfiles/{it['uuid']}/content?clusterNodeId={it['clusterNodeId']}"))
        for it in listing["flowFileSummaries"]
    ]
    assert sorted(contents) == sorted((ids[name], f"to {name}".encode()) for name in ("one", "two", "two", "three"))
    assert listing["queueSize"]["objectCount"] == 4

    def finished(path, key, body=None):
        path = f"{path}/{one.ask('POST', path, body)[key]['id']}"
        until(key, lambda: one.ask("GET", path)[key]["finished"])
        return one.ask("GET", path)[key]

    search = {"provenance": {"request": {"searchTerms": {"EventType": "RECEIVE"}}}}
    events = finished("/provenance", "provenance", search)["results"]["provenanceEvents"]
    assert [event["clusterNodeId"] for event in events] == [ids[name] for name in ("three", "two", "two", "one")]
    assert one.raw("GET", f"/provenance-events/{events[0]['eventId']}/content/output?clusterNodeId={ids['three']}") == b"to three"
    with pytest.raises(Refused, match="404"):
        one.raw("GET", "/flow/status?clusterNodeId=nobody")

    assert finished(f"{queue}/drop-requests", "dropRequest")["droppedCount"] == 4
    assert [member.held() for member in cluster] == [0, 0, 0]


def test_a_user_has_the_same_rights_on_a_node_that_is_asked_for_them(cluster, certs):
    one, two, _ = cluster
    api = free_ports()
    one.api = f"127.0.0.1:{api}"
    one.settings["api-client-ca"] = str(certs / "ca.pem")
    cluster.start(flow(**{"load-balance": "off"}))
    two.switch("Name", "STOPPED")
    assert two.post("private")
    context = ssl.create_default_context(cafile=one.data / "access/ca.pem")
    context.load_cert_chain(certs / "guest.pem", certs / "guest.key")

    def as_guest(method, path):
        with closing(http.client.HTTPSConnection("127.0.0.1", api, context=context)) as connection:
            connection.request(method, f"/nifi-api{path}")
            reply = connection.getresponse()
            return reply.status, reply.read()

    user = two.ask("POST", "/tenants/users", {"revision": {"version": 0}, "component": {"identity": "CN=guest"}})

    def grant(resource):
        policy = {"resource": resource, "action": "read", "users": [{"id": user["id"]}]}
        two.ask("POST", "/policies", {"revision": {"version": 0}, "component": policy})

    grant("/flow")
    until("the policy", lambda: as_guest("GET", "/flow/status")[0] == 200)
    there, receive = f"?clusterNodeId={one.nodes()[two.address]['nodeId']}", two.processor("Receive")["id"]
    event = two.ask("GET", f"/provenance-events/latest/{receive}")["latestProvenanceEvents"]["provenanceEvents"][0]
    content = f"/provenance-events/{event['eventId']}/content/output"
    assert [as_guest("GET", path)[0] for path in (content, content + there, "/controller/cluster")] == [400, 403, 403]
    for aspect in ("data", "provenance-data"):
        grant(f"/{aspect}/processors/{receive}")
    assert as_guest("GET", content + there) == (200, b"private")


@pytest.mark.long
def test_a_stateless_group_is_balanced_into_and_its_source_follows_the_primary(cluster):
    file = flow()
    parts = file["processors"]
    tail, name = parts.pop("Tail"), parts.pop("Name")
    tail["routes"] = name["routes"] = {"success": "Out"}
    parts["Receive"]["routes"]["success"]["to"] = parts["Sign"]["routes"]["success"]["to"] = "Naming/In"
    file["groups"] = {
        "Reading": {"engine": "stateless", "processors": {"Tail": tail}, "output-ports": {"Out": {}}, "routes": {"Out": "Sign"}},
        "Naming": {
            "engine": "stateless",
            "input-ports": {"In": {"route": "Name"}},
            "processors": {"Name": name},
            "output-ports": {"Out": {}},
            "routes": {"Out": "Store"},
        },
    }
    first = cluster.start(file).holder("Primary Node")
    until("each node to get some", lambda: cluster.readers(cluster.append(6)) and all(it.stored() for it in cluster))
    before = cluster.lines
    assert first.command("cluster", "offload", first.address) == "OFFLOADED\n"
    second = cluster.holder("Primary Node", first)
    cluster.append(60)
    assert cluster.readers(range(1, before + 61)) == [first.name] * before + [second.name] * 60


def test_state_that_is_cleared_on_any_node_is_cleared_for_the_primary(cluster):
    other = cluster.others(cluster.start(flow()).holder("Primary Node"))[0]
    lines = cluster.append(5)
    cluster.readers(lines)
    other.switch("Tail", "STOPPED")
    other.ask("POST", f"/processors/{other.processor('Tail')['id']}/state/clear-requests", {})
    other.switch("Tail", "RUNNING")
    until("the lines again", lambda: len(cluster.readers(lines)) == 10)


def test_site_to_site_clients_find_all_nodes_from_one(cluster, program, certs):
    hub = {**flow(**{"load-balance": "off"}), "input-ports": {"In": {"public": True, "route": "Name"}}}
    ports = {member: free_ports() for member in cluster}
    for member, port in ports.items():
        member.settings |= {"quic": f"127.0.0.1:{port}", "nifi-http": f"127.0.0.1:{port}", "nifi-plain": "true"}
    first = ports[cluster.start(hub).members[0]]
    with closing(http.client.HTTPConnection("127.0.0.1", first)) as connection:
        connection.request("GET", "/nifi-api/site-to-site/peers", headers={"x-nifi-site-to-site-protocol-version": "1"})
        listed = [peer["port"] for peer in json.load(connection.getresponse())["peers"]]
    assert sorted(listed) == sorted(port + shard for port in ports.values() for shard in (0, 1))

    edge = {
        "processors": {
            "Make": {
                "type": "GenerateFlowFile",
                "schedule": "10 ms",
                "properties": {"Custom Text": "edge"},
                "routes": {"success": "Hub/In"},
            }
        },
        "remote-groups": {"Hub": {"urls": [f"quic://127.0.0.1:{first}"], "input-ports": {"In": {}}}},
    }
    (cluster.home / "edge.yaml").write_text(json.dumps({"name": "edge", **edge}))
    health = free_ports()
    options = ["--data", cluster.home / "edge", "--cert", certs / "guest.pem", "--api", "off", "--health", f"127.0.0.1:{health}"]
    with Daemon([program, "run", cluster.home / "edge.yaml", *options], health, cluster.home / "edge.log"):
        until("each node to get some", lambda: all("edge" in member.stored() for member in cluster))


def test_the_example(program, tmp_path):
    example = Path(__file__).parents[2] / "examples/cluster"
    subprocess.run([program, "test", example / "flow.yaml"], check=True, cwd=tmp_path)
    with Daemon(["env", f"PENSTOCK={program}", example / "run", tmp_path], 22023, tmp_path / "log") as run:
        listing = [program, "cluster", "--data", tmp_path / "node-1"]
        until(
            "three nodes",
            lambda: subprocess.run(listing, capture_output=True, text=True, check=False).stdout.count(" CONNECTED") == 3,
        )
        assert [request(port, "GET", "/health/cluster") for port in (22021, 22022, 22023)] == [200] * 3

        def spread():
            (tmp_path / "in" / str(len(list((tmp_path / "in").iterdir())))).write_text("text")
            return len({path.parent for path in tmp_path.glob("out/*/*.gz")}) == 3

        until("each node to store a file", spread)
        run.process.terminate()
        assert run.process.wait(60) == 0
    assert not any(map(accepts, (22021, 22022, 22023, 22181)))
