"""The public flow that reads from S3."""

from __future__ import annotations

import os
from unittest.mock import patch

from flows_runs import CPP, attributes, flow
from flows_stage import Stage, same
from server_s3 import ACCESS_KEY, SECRET_KEY, SeaweedFs


@flow(f"{CPP}lists3_fetchs3_config.yml")
def list_and_fetch(stage: Stage) -> None:
    """the objects in a bucket of SeaweedFS are listed and fetched, with keys from the environment"""
    server = SeaweedFs(stage.folder("s3"))
    stage.cleanup.enter_context(server)
    server.put(server.bucket("test-bucket"), "a.txt", b"12345", ContentType="text/plain")
    server.put("test-bucket", "deep/b c.json", b"{}", ContentType="application/json")
    with patch.dict(os.environ, AWS_ACCESS_KEY_ID=ACCESS_KEY, AWS_SECRET_ACCESS_KEY=SECRET_KEY, AWS_SESSION_TOKEN=""):
        stage.start({"Bucket: test_bucket": f"Bucket: test-bucket\n    Endpoint Override URL: {server.url}"})
    stage.until("two log entries", lambda: len(stage.logged("Log S3 object attributes")) >= 2)
    entries = map(attributes, stage.logged("Log S3 object attributes"))
    found = sorted((entry["filename"], entry["fileSize"], entry["mime.type"]) for entry in entries)
    same(found, [("a.txt", "5", "text/plain"), ("deep/b c.json", "2", "application/json")])
