"""One merge that applies many independent stacks: how much `--jobs` saves, and what each stack costs in requests."""

import json
import sys
from pathlib import Path

from . import github
from .busy_repository import WORKFLOW, graphql, merge
from .job import RECORD, Job, Trace
from .measure import Bench, table

STACKS = 20
WAIT_SECONDS = 5
CODE = """terraform {{
  backend "local" {{ path = {state} }}
}}
resource "terraform_data" "slow" {{
  count = {count}
  provisioner "local-exec" {{ command = "sleep {seconds}" }}
}}
"""


def write_stacks(folder: Path, states: Path, stacks: int) -> Path:
    for side, count in (("before", 0), ("after", 1)):
        (folder / side / WORKFLOW).parent.mkdir(parents=True)
        (folder / side / WORKFLOW).touch()
        for name in (f"s{number}" for number in range(stacks)):
            (folder / side / name).mkdir()
            state = json.dumps(str(states / f"{name}.state"))
            (folder / side / name / "main.tf").write_text(CODE.format(state=state, count=count, seconds=WAIT_SECONDS))
    return folder


def apply(bench: Bench, stacks: int, jobs: int) -> Trace:
    home = bench.folder / f"{stacks}-{jobs}"
    home.mkdir()
    with github.serving() as server:
        job = Job(home, server)
        job.env["PLANGATE_KEY"] = job.run([bench.plangate, "keygen"], cwd=home)
        job.start_for(write_stacks(home / "stack", home, stacks), "s0")
        job.run([bench.plangate, "plan", "--engine=tofu", f"--out={home / 'out'}"])
        merge(job, server, home / "out")
        server.answers["POST /graphql"] = lambda request: graphql(request, range(0))
        trace = job.trace([[bench.plangate, "apply", "--pr", "--engine=tofu", f"--jobs={jobs}"]])
        job.run(["git", "rev-parse", RECORD], cwd=home / "origin")
    if sum("slow" in state.read_text() for state in home.glob("*.state")) != stacks:
        sys.exit("the apply did not reach every stack")
    return trace


def run(bench: Bench) -> None:
    alone, serial, parallel = apply(bench, 1, 1), apply(bench, STACKS, 1), apply(bench, STACKS, 4)
    rows = [
        [
            str(jobs),
            f"{trace.wall:.1f}",
            f"{trace.wall / serial.wall:.2f}",
            str(trace.requests),
            f"{(trace.requests - alone.requests) / (STACKS - 1):.1f}",
        ]
        for jobs, trace in ((1, serial), (4, parallel))
    ]
    heads = ["--jobs", "s", "share of the serial time", "requests", "requests for each further stack"]
    table(f"Applying {STACKS} independent stacks that each wait {WAIT_SECONDS} s", heads, rows)
