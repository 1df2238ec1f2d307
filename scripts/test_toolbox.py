"""The download of a makers' release, against a server on loopback."""

import hashlib
import http.server
import io
import os
import subprocess
import tempfile
import threading
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from toolbox import install
from toolbox.catalog import Release, Tool

PROGRAM = b"#!/bin/sh\necho lamp 2.0.0\n"
CONDA = b"""#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
/bin/mkdir -p "$2/bin" && echo "$*" > "$2/bin/lamp"
"""


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("lamp", PROGRAM)
    return buffer.getvalue()


FILES = {"/lamp.zip": zipped(), "/micromamba": CONDA}


class Releases(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in FILES else 404)
        self.end_headers()
        self.wfile.write(FILES.get(self.path, b""))

    def log_message(self, *_):
        pass


class Download(unittest.TestCase):
    def setUp(self):
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Releases)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        environment = mock.patch.dict(os.environ, PLANGATE_TOOLS=scratch.name, PATH=scratch.name, no_proxy="*")
        environment.start()
        self.addCleanup(environment.stop)

    def releases(self, path, content):
        url = f"http://127.0.0.1:{self.server.server_port}{path}"
        return {install.this_platform(): Release(url, hashlib.sha256(content).hexdigest())}

    def tool(self, path="/lamp.zip", content=FILES["/lamp.zip"]):
        return Tool("lamp", "lamp", "2.0.0", "2.0", self.releases(path, content))

    def test_a_release_is_unpacked_and_runs(self):
        self.assertEqual(subprocess.check_output([install.get(self.tool())]), b"lamp 2.0.0\n")

    def test_a_wrong_checksum_installs_nothing(self):
        with self.assertRaisesRegex(install.MissingToolError, "lamp.*checksum"):
            install.get(self.tool(content=b"other"))
        self.assertEqual(list(self.scratch.rglob("lamp")), [])

    def test_a_failed_download_names_the_tool(self):
        with self.assertRaisesRegex(install.MissingToolError, "lamp.*404"):
            install.get(self.tool(path="/gone.zip"))

    def test_path_wins_only_in_a_fitting_version(self):
        on_path = self.scratch / "lamp"
        for program, wins in ((PROGRAM, True), (PROGRAM.replace(b"2.0.0", b"1.9.0"), False)):
            on_path.write_bytes(program)
            on_path.chmod(0o755)
            self.assertEqual(install.get(self.tool()) == on_path.resolve(), wins)

    def test_micromamba_is_fetched_for_a_tool_with_no_pinned_release(self):
        with mock.patch.object(install, "MICROMAMBA_RELEASES", self.releases("/micromamba", CONDA)):
            self.assertIn("conda-forge lamp=2.0.0", install.get(Tool("lamp", "lamp", "2.0.0")).read_text())
