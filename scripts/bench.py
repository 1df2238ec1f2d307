"""Measures plangate beside its peers. Run it through scripts/bench."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import judging, repository
from benchmarks.measure import Bench


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--plangate", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("plan", type=Path, nargs="?", help="a plan's JSON, in place of the made-up one")
    parser.add_argument("--only", choices=["check", "stacks"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(str(given.plangate.resolve()), Path(scratch))
        if given.only in (None, "check"):
            judging.run(bench, given.plan and given.plan.resolve())
        if given.only in (None, "stacks"):
            repository.run(bench)


if __name__ == "__main__":
    main()
