"""A real S3 server on loopback, with dummy keys."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pyarrow.fs import S3FileSystem

from environments import weed

HOST = "127.0.0.1"
BUCKET = "datasets"
KEY, SECRET = "dummy-key-id", "dummy-secret-key"


def environment(port: int) -> dict[str, str]:
    """This process's environment, with all that could lead to another server or account replaced."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "AZURE_", "GOOGLE_")) and not name.upper().endswith("_PROXY")
    }
    return kept | {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_METADATA_ENDPOINT": f"http://{HOST}:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def file_system(port: int) -> Any:
    """The server as pyarrow sees it."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    return S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        region="us-east-1",
        endpoint_override=f"http://{HOST}:{port}",
        allow_bucket_creation=True,
    )


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def start(folder: Path) -> Iterator[int]:
    """Keeps a server with an empty `BUCKET` running, and gives its port."""
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = [
        f"{name}.port{kind}" for name in ["s3", "master", "volume", "filer"] for kind in ["", ".grpc"]
    ]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    command = [str(weed()), "server", "-s3", "-s3.config=s3.json", "-dir=.", "-master.telemetry=false"]
    command += [f"-ip={HOST}", f"-ip.bind={HOST}", f"-s3.ip.bind={HOST}", "-s3.port.iceberg=0"]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-volume.minFreeSpace=0"]
    command += ["-master.volumeSizeLimitMB=1024", "-volume.max=32"]
    command += [f"-{service}={port}" for service, port in ports.items()]
    log, port = folder / "weed.log", ports["s3.port"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env=environment(port), stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the S3 server did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield port
        finally:
            server.kill()
            for service, number in ports.items():  # It puts these in /tmp whatever it is told.
                Path(f"/tmp/seaweedfs-{service.split('.')[0]}-grpc-{number}.sock").unlink(missing_ok=True)


def is_ready(port: int) -> bool:
    try:
        socket.create_connection((HOST, port)).close()
        files = file_system(port)
        files.create_dir(BUCKET)
        with files.open_output_stream(f"{BUCKET}/ready") as probe:
            probe.write(b"ready")
        files.delete_file(f"{BUCKET}/ready")
    except OSError:
        return False
    return True
