"""What reading the record adds to a plan, in a repository with many stacks and many past applies."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import github
from .job import RECORD, STATE, Job, Trace
from .measure import Bench, table
from .plans import Json

STACKS = 1_000
PAST_APPLIES = (10_000, 100_000)
PLANNED = "s0"
CODE = """terraform {{
  backend "local" {{ path = {state} }}
}}
resource "terraform_data" "a" {{ count = {count} }}
"""


def write_stacks(folder: Path, states: Path) -> Path:
    """The pull request changes one of the stacks."""
    for side in ("before", "after"):
        for name in (f"s{number}" for number in range(STACKS)):
            count = 2 if (side, name) == ("after", PLANNED) else 1
            (folder / side / name).mkdir(parents=True)
            state = json.dumps(str(states / f"{name}-{STATE}"))
            (folder / side / name / "main.tf").write_text(CODE.format(state=state, count=count))
    return folder


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def attempt(number: int, commit: str) -> Json:
    return {
        "id": digest("attempt", number)[:16],
        "outcome": "applied",
        "commit": commit,
        "pull_request": number,
        "plan": digest("plan", number)[:16],
        "fingerprint": digest("fingerprint", number)[:32],
        "approvers": ["maintainer"],
        "run_url": f"https://github.com/{github.REPOSITORY}/actions/runs/{number}",
        "time": "2026-01-01T00:00:00Z",
    }


def commits(applies: int, live: str, state: Json) -> Iterator[str]:
    """The input for `git fast-import`. The applies go to the stacks in turn, and each makes two commits, as a
    real one does: one before the engine starts and one after it ends."""

    def data(text: str) -> str:
        return f"data {len(text)}\n{text}\n"

    for number in range(applies):
        name = f"s{number % STACKS}"
        attempts = [attempt(one, live) for one in range(number, -1, -STACKS)[:5]][::-1]
        started = attempts[-1] | {"outcome": "started"}
        before = attempts[-2] if len(attempts) > 1 else None
        for last, settled in ((started, before), (attempts[-1], attempts[-1])):
            entry: Json = {"stack": name, "workspace": "default", "state": state, "live": settled}
            entry["attempts"] = [*attempts[:-1], last]
            yield f"commit {RECORD}\ncommitter plangate <> {number} +0000\n"
            yield data(f"Record an apply\n\n{json.dumps({'stack': name, **last})}\n")
            yield f"M 100644 inline stacks/{digest(name)[:32]}.json\n{data(json.dumps(entry, indent=2))}"
        if number == 0:
            yield f"M 100644 inline record.json\n{data(json.dumps({'version': 1, 'since': live}))}"


def write_record(job: Job, plangate: str, applies: int) -> None:
    origin = job.home / "origin"
    stored = json.loads((job.home / f"{PLANNED}-{STATE}").read_text())
    state = {"serial": stored["serial"], "lineage": stored["lineage"]}
    job.run(["git", "update-ref", "-d", RECORD], cwd=origin)
    script = "".join(commits(applies, job.run(["git", "rev-parse", "main"], cwd=origin), state))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=origin, env=job.env, input=script, text=True, check=True)
    # A server keeps its repositories packed. Straight after an import, the newest files are the slowest to read.
    # Without a reverse index, git sorts every object of the pack again for each fetch.
    job.run(["git", "-c", "pack.writeReverseIndex=true", "repack", "-adfq"], cwd=origin)
    status = json.loads(job.run([plangate, "status", "--format=json"]))
    if sum(stack["standing"] == "live" for stack in status["stacks"]) != STACKS:
        sys.exit("plangate does not find every stack in the made-up record")


def run(bench: Bench) -> None:
    def plan() -> Trace:
        command = [bench.plangate, "plan", "--publish", "--engine=tofu", f"--out={bench.folder / 'out'}"]
        return min((job.trace([command]) for _ in bench.repeats()), key=Trace.without_engine)

    with github.serving() as server:
        job = Job(bench.folder, server)
        job.start_for(write_stacks(bench.folder / "stack", job.home), PLANNED)
        alone = plan()
        rows = [["no record", f"{alone.without_engine():.2f}", "", str(alone.requests)]]
        for applies in PAST_APPLIES:
            write_record(job, bench.plangate, applies)
            trace = plan()
            own = trace.without_engine()
            rows.append([f"{applies:,}", f"{own:.2f}", f"{own - alone.without_engine():.2f}", str(trace.requests)])
    heads = ["past applies", "s with no engine running", "s added by the record", "API requests"]
    table(f"Planning one of {STACKS:,} stacks", heads, rows)
