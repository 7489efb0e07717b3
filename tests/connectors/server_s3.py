"""A private SeaweedFS, and Amazon's own client to check it with."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import boto3  # type: ignore[import-untyped]
import botocore.session  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]
from node import free_port
from rig import SERVERS, Daemon, until

ACCESS_KEY, SECRET_KEY = "penstock-test-id", "penstock-test-secret"


class SeaweedFs(Daemon):
    """Anyone may read the bucket `public`. With keys, it also listens for TLS."""

    def __init__(self, home: Path, keys: Path | None = None) -> None:
        self.tls_port = free_port()
        identities = [
            {"name": "test", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}], "actions": ["Admin"]},
            {"name": "anonymous", "actions": ["Read:public"]},
        ]
        (home / "s3.json").write_text(json.dumps({"identities": identities}))
        command = [f"{SERVERS}/seaweedfs/bin/weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={home}"]
        command += ["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=200", f"-s3.config={home}/s3.json"]
        command += ["-master.telemetry=false", f"-s3.port={(port := free_port())}", f"-s3.port.grpc={free_port()}"]
        command += [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        if keys:
            command += [f"-s3.port.https={self.tls_port}", f"-s3.cert.file={keys}/server.pem", f"-s3.key.file={keys}/server.key"]
        environment = {"HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
        super().__init__(command, port, home / "log", cwd=home, env=environment, stdin=subprocess.DEVNULL)
        self.url = f"http://127.0.0.1:{port}"
        session = botocore.session.Session()
        session.set_config_variable("config_file", os.devnull)
        session.set_config_variable("credentials_file", os.devnull)
        config = Config(retries={"total_max_attempts": 1}, request_checksum_calculation="when_required", proxies={})
        self.client: Any = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-west-2", botocore_session=session).client(
            "s3", endpoint_url=self.url, config=config
        )

    def start(self) -> None:
        super().start()
        try:
            until("SeaweedFS to store", self.stores)
        except BaseException:
            self.kill()
            raise

    def stores(self) -> bool:
        try:
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket="public")
            self.put("public", "note", b"for all")
        except (BotoCoreError, ClientError):
            return False
        return True

    def bucket(self, name: str, has_versions: bool = False) -> str:
        self.client.create_bucket(Bucket=name)
        if has_versions:
            self.client.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
        return name

    def put(self, bucket: str, key: str, body: bytes = b"", **more: Any) -> Any:
        return self.client.put_object(Bucket=bucket, Key=key, Body=body, **more)

    def get(self, bucket: str, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=bucket, Key=key)["Body"].read())

    def keys(self, bucket: str) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def at(self, bucket: str, url: str | None = None) -> dict[str, Any]:
        """The properties that lead a processor to a bucket."""
        return {"Bucket": bucket, "Endpoint Override URL": url or self.url, "Access Key": ACCESS_KEY, "Secret Key": SECRET_KEY}
