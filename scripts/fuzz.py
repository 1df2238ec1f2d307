#!/usr/bin/env python3
"""Fuzzes what plangate parses itself, starting from the test fixtures. It stops at the first fault."""

import argparse
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from toolbox import sets

FIXTURES = sets.REPOSITORY / "tests" / "fixtures"
WORK = sets.REPOSITORY / "target" / "fuzz"


def unzipped(archive: bytes) -> bytes:
    """In the form that `zipped` in src/fuzz.rs packs again."""
    members = zipfile.ZipFile(io.BytesIO(archive))
    return b"\f\f".join(part for name in members.namelist() for part in (name.encode(), members.read(name)))


def seeds() -> dict[str, list[bytes]]:
    bundle = next(FIXTURES.glob("stored/v1/*.bundle")).read_bytes()
    saved = zipfile.ZipFile(io.BytesIO(bundle)).read("plan.tfplan")
    sealed = next(FIXTURES.glob("stored/v1-sealed/*")).read_bytes()
    report = b"report.json\f\f" + (FIXTURES / "stored/v1/report.json").read_bytes()
    code = b"0123456789abcdef" * 2
    plans = [json.loads(path.read_bytes()) for path in FIXTURES.glob("plans/*/*.json")]
    return {
        # plangate skips the planned values, so mutations there would be lost.
        "plan": [json.dumps({**plan, "planned_values": {}}, separators=(",", ":")).encode() for plan in plans],
        "saved_plan": [saved, unzipped(saved), b'{"encrypted_data":""}', b'{"remote_plan_format":1}'],
        "bundle": [bundle, unzipped(bundle), sealed, report],
        "comment": [
            b"/plangate approve " + code,
            b"/plangate apply " + code,
            b"<!-- plangate -->\n<!-- plangate-history e30= -->",
        ],
    }


def main() -> None:
    inputs = seeds()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=inputs, help="may be repeated; by default all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target; by default %(default)s")
    given = parser.parse_args()
    # Other sanitizers need a nightly compiler, and plangate has no unsafe code.
    fuzz = [str(sets.cargo_fuzz()), "run", "--fuzz-dir", ".fuzz", "--sanitizer", "none", "--target-dir", str(WORK)]
    profile = {"CARGO_PROFILE_RELEASE_LTO": "off", "CARGO_PROFILE_RELEASE_STRIP": "false"}
    for target in given.target or inputs:
        corpus: Path = WORK / "corpus" / target
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs[target]):
            (corpus / f"seed-{number}").write_bytes(seed)
        limits = [f"-max_total_time={given.seconds}", "-timeout=10", "-max_len=32768", "-print_final_stats=1"]
        command = [*fuzz, "--codegen-units", "16", "--debug-assertions", target, str(corpus), "--", *limits]
        if code := subprocess.run(command, cwd=sets.REPOSITORY, env=os.environ | profile, check=False).returncode:
            sys.exit(code)


if __name__ == "__main__":
    main()
