"""How many requests one apply makes while many other pull requests are open."""

import base64
import io
import json
import shutil
import sys
import zipfile
from pathlib import Path

from . import github
from .github import BOT, REPOSITORY, GitHub, Redirect
from .job import RECORD, STATE, Job
from .measure import Bench, table
from .plans import Json

WORKFLOW = ".github/workflows/plangate.yml"
API = f"/repos/{REPOSITORY}"
# The one other pull request that plans the applied stack, and so must be marked as stale.
RELATED = 2
PASSED = "Passed: 1 to add, 0 to change, 0 to destroy"


def write_stack(folder: Path, state: Path) -> Path:
    """The state is outside the checkout, since a workflow applies no stack whose state it would lose."""
    backend = f'terraform {{\n  backend "local" {{ path = {json.dumps(str(state))} }}\n}}\n'
    for side, count in (("before", 1), ("after", 2)):
        (folder / side / WORKFLOW).parent.mkdir(parents=True)
        (folder / side / WORKFLOW).touch()
        (folder / side / "backend.tf").write_text(backend)
        (folder / side / "main.tf").write_text(f'resource "terraform_data" "a" {{ count = {count} }}')
    return folder


def head_of(number: int) -> str:
    return f"{number:040x}"


def comment_on(number: int) -> Json:
    """plangate's comment, for a plan of the applied stack or of a stack of that pull request's own."""
    serials = {"." if number == RELATED else f"stack-{number}": 0}
    history = {"commit": head_of(number), "digest": "", "scope": "nothing", "changes": [], "serials": serials}
    hidden = base64.b64encode(json.dumps(history).encode()).decode()
    return {"id": number, "user": {"id": BOT}, "body": f"<!-- plangate -->\n<!-- plangate-history {hidden} -->\n"}


def graphql(request: Json, numbers: range) -> Json:
    if "pullRequests" not in request["query"]:
        return {"data": {"viewer": {"databaseId": BOT}, "repository": {"mergeQueue": None}}}
    start = int(request["variables"]["after"] or 0)
    nodes = [
        {
            "number": number,
            "headRefOid": head_of(number),
            "isCrossRepository": False,
            "commits": {"nodes": [{"commit": {"status": {"context": {"state": "SUCCESS", "description": PASSED}}}}]},
            "comments": {"nodes": [{"body": comment_on(number)["body"], "author": {"databaseId": BOT}}]},
        }
        for number in numbers[start : start + 100]
    ]
    page = {"hasNextPage": start + 100 < len(numbers), "endCursor": str(start + 100)}
    return {"data": {"repository": {"pullRequests": {"pageInfo": page, "nodes": nodes}}}}


def merge(job: Job, server: GitHub, plans: Path) -> None:
    """Merges the planned pull request, and makes the job that of the push."""
    pull = json.loads((job.home / "event.json").read_text())["pull_request"]
    before, head, merged = pull["base"]["sha"], pull["head"]["sha"], job.env["GITHUB_SHA"]
    job.run(["git", "branch", "--force", "main", merged], cwd=job.home / "origin")
    push = {"ref": "refs/heads/main", "before": before, "after": merged, "repository": {"default_branch": "main"}}
    (job.home / "event.json").write_text(json.dumps(push))
    job.env["GITHUB_EVENT_NAME"] = "push"
    artifact = io.BytesIO()
    with zipfile.ZipFile(artifact, "w") as archive:
        for file in (plans / "report.json", *plans.glob("*.sealed")):
            archive.write(file, file.name)
    status = {"context": "plangate", "state": "success", "target_url": f"{server.url}/{REPOSITORY}/actions/runs/1"}
    run = {"id": 1, "event": "pull_request", "head_sha": head, "path": WORKFLOW}
    server.answers |= {
        f"GET {API}/commits/{merged}/pulls": [pull | {"merged_at": "2026-01-01T00:00:00Z", "merge_commit_sha": merged}],
        f"GET {API}/commits/{merged}/statuses": [],
        f"POST {API}/statuses/{merged}": {},
        f"GET {API}/commits/{head}/statuses": [status],
        f"GET {API}/actions/runs/1": run | {"repository": {"id": 1}, "head_repository": {"id": 1}},
        f"GET {API}/actions/runs/1/artifacts": {"artifacts": [{"id": 1, "name": "plangate-report", "expired": False}]},
        f"GET {API}/actions/artifacts/1/zip": Redirect("/storage/1"),
        "GET /storage/1": artifact.getvalue(),
        f"POST {API}/issues/1/comments": {},
        f"GET {API}/issues/{RELATED}/comments": [comment_on(RELATED)],
        f"PATCH {API}/issues/comments/{RELATED}": {},
        f"GET {API}/commits/{head_of(RELATED)}/statuses": [status],
        f"POST {API}/statuses/{head_of(RELATED)}": {},
    }


def count(bench: Bench, job: Job, server: GitHub, open_pulls: int) -> list[str]:
    server.answers["POST /graphql"] = lambda request: graphql(request, range(RELATED, RELATED + open_pulls))
    shutil.copy(job.home / "state-before", job.home / STATE)
    job.run(["git", "update-ref", "-d", RECORD], cwd=job.home / "origin")
    trace = job.trace([[bench.plangate, "apply", "--pr", "--engine=tofu"]])
    if f"POST {API}/statuses/{head_of(RELATED)}" not in server.requests:
        sys.exit("the apply did not mark the other pull request on its stack as stale")
    return [str(open_pulls), str(trace.requests)]


def run(bench: Bench) -> None:
    plans = bench.folder / "out"
    with github.serving() as server:
        job = Job(bench.folder, server)
        job.env["PLANGATE_KEY"] = job.run([bench.plangate, "keygen"], cwd=bench.folder)
        job.start_for(write_stack(bench.folder / "stack", job.home / STATE))
        shutil.copy(job.home / STATE, job.home / "state-before")
        job.run([bench.plangate, "plan", "--engine=tofu", f"--out={plans}"])
        merge(job, server, plans)
        rows = [count(bench, job, server, open_pulls) for open_pulls in (3, 30, 300)]
    table("One apply beside other pull requests, one of them on its stack", ["open pull requests", "requests"], rows)
