"""Measures plangate beside its peers. Run it through scripts/bench."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import busy_repository, growth, harm, judging, record, repository, rollout, whole_run
from benchmarks.measure import Bench

PARTS = ("check", "harm", "growth", "stacks", "requests", "rollout", "record", "run")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--plangate", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("plan", type=Path, nargs="?", help="for `check`: a plan's JSON, in place of the made-up one")
    parser.add_argument("--stack", type=Path, metavar="DIR", help="for `run`: AWS code in DIR/before and DIR/after")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part; may be repeated")
    parser.add_argument("--runs", type=int, metavar="N", help="take the best of N runs (default: 9; 3 for `run`)")
    given = parser.parse_args()
    if given.runs is not None and given.runs < 1:
        parser.error("--runs must be at least 1")
    if given.plan and not given.plan.is_file():
        parser.error(f"there is no file {given.plan}")
    if given.stack and not all((given.stack / side).is_dir() for side in ("before", "after")):
        parser.error(f"{given.stack} must have the folders before and after")
    return given


def main() -> None:
    given = arguments()
    parts: dict[str, Callable[[Bench], None]] = {
        "check": lambda bench: judging.run(bench, given.plan and given.plan.resolve()),
        "harm": harm.run,
        "growth": growth.run,
        "stacks": repository.run,
        "requests": busy_repository.run,
        "rollout": rollout.run,
        "record": record.run,
        "run": lambda bench: whole_run.run(bench, given.stack),
    }
    for name in given.only or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Bench(str(given.plangate.resolve()), Path(scratch).resolve(), given.runs))


if __name__ == "__main__":
    main()
