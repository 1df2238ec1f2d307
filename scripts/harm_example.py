#!/usr/bin/env python3
"""Makes examples/harm/plan.json again, with OpenTofu and moto."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks import harm
from toolbox import sets


def main() -> None:
    os.environ["PATH"] = f"{sets.for_bench() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        _, harmful = harm.make_plans(Path(scratch))
        shutil.copy(harmful, harm.EXAMPLE / "plan.json")


if __name__ == "__main__":
    main()
