"""The public flow that pushes to Loki."""

from __future__ import annotations

from flows_runs import CPP, flow
from flows_stage import Stage, same
from server_log_stand_in import LogStandIn


@flow(f"{CPP}grafana_loki_config.yml")
def tail_to_loki(stage: Stage) -> None:
    """each line of a file reaches a stand-in for Loki with its labels, two equal ones too"""
    server = LogStandIn(stage.folder("loki"))
    stage.cleanup.enter_context(server)
    file = stage.folder("in", {"app.log": b'first "one"\nsame\nsame\n'}) / "app.log"
    stage.start({"File to Tail: /tmp/input/test_file.log": f"File to Tail: {file}", "http://127.0.0.1:3100/": server.url})
    stage.until("three entries", lambda: len(server.entries()) >= 3)
    same([entry["line"] for entry in server.entries()], ['first "one"\n', "same\n", "same\n"])
    for entry in server.entries():
        same((entry["stream"], entry["metadata"][0]["filename"][:4]), ({"job": "minifi", "id": "logs"}, "app."))
