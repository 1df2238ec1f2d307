"""A moto server on loopback, standing in for AWS."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .measure import program

# moto gets these too: it has AWS clients of its own, which would look for credentials.
NO_ACCOUNT = {
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@contextmanager
def serving(log: Path, env: dict[str, str]) -> Iterator[dict[str, str]]:
    """Yields the variables that point the AWS provider at it."""
    command = [program("moto_server"), "-H", "127.0.0.1", "-p", "0"]
    with log.open("w") as file, subprocess.Popen(command, env=env | NO_ACCOUNT, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 120
            while not (listening := re.search(r"Running on (http://127\.0\.0\.1:\d+)\s", log.read_text())):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"moto did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield {**NO_ACCOUNT, "AWS_ENDPOINT_URL": listening[1]}
        finally:
            server.kill()
