"""`plan --publish` and `verify` with OpenTofu and the AWS provider, beside the bare engine."""

import sys
from collections.abc import Callable
from pathlib import Path

from . import aws_stack, github, moto
from .job import Job, Trace
from .measure import Bench, table

INIT = ["tofu", "init", "-input=false"]
PLAN = ["tofu", "plan", "-input=false", "-out=bare.tfplan"]
SHOW = ["tofu", "show", "-json", "bare.tfplan"]


def alternate(bench: Bench, ours: Callable[[], Trace], bare: Callable[[], Trace]) -> tuple[list[Trace], list[Trace]]:
    """They take turns at going first, so that a machine that warms up or slows down favours neither."""
    traces: dict[Callable[[], Trace], list[Trace]] = {ours: [], bare: []}
    for number in bench.repeats(3):
        for side in (bare, ours) if number % 2 else (ours, bare):
            traces[side].append(side())
    return traces[ours], traces[bare]


def compare(title: str, ours: list[Trace], bare: list[Trace], more: dict[str, float]) -> None:
    """The best wall time, but the worst of the figures that have a limit."""
    wall = min(trace.wall for trace in ours)

    def row(name: str, traces: list[Trace]) -> list[str]:
        best = min(trace.wall for trace in traces)
        runs = max((trace.engine_runs for trace in traces), key=len)
        return [
            *(name, f"{best:.2f}", f"{wall / best:.2f}"),
            f"{max(trace.without_engine() / trace.wall for trace in traces):.2%}",
            str(max(trace.requests for trace in traces)),
            f"{len(runs)}: {', '.join(run.name for run in runs)}",
        ]

    rows = [row("plangate", ours), row("bare engine", bare)]
    rows += [[name, f"{best:.2f}", f"{wall / best:.2f}", "", "", ""] for name, best in more.items()]
    table(title, ["program", "wall s", "ours over this", "no engine running", "API requests", "engine runs"], rows)


def plan(bench: Bench, job: Job, out: Path) -> None:
    command = [bench.plangate, "plan", "--publish", "--engine=tofu", f"--out={out}"]
    ours, bare = alternate(bench, lambda: job.trace([command], (0, 3)), lambda: job.trace([INIT, PLAN, SHOW]))
    if not any(out.glob("*.sealed")):
        sys.exit("plangate sealed no plan; `before` and `after` must differ")
    compare("`plan --publish`", ours, bare, {})


def verify(bench: Bench, job: Job, out: Path) -> None:
    command = [bench.plangate, "verify", "--engine=tofu", f"--from={out}"]
    # A refresh-only plan fails on some code that refers to objects yet to be created; the table says so.
    refresh = [INIT, [*PLAN, "-refresh-only"]]
    ours, bare = alternate(bench, lambda: job.trace([command]), lambda: job.trace(refresh, (0, 1)))
    alone = min(trace.engine_runs[-1].end - trace.engine_runs[-1].start for trace in bare)
    compare("`verify`, when nothing drifted", ours, bare, {"its refresh-only plan alone": alone})
    for trace in ours:
        names = [run.name for run in trace.engine_runs]
        if not any(name.startswith("plan") for name in names):
            sys.exit("verify did not look for drift")
        if any(name.startswith("providers schema") for name in names):
            sys.exit("verify loaded the providers' schemas, although nothing drifted")


def run(bench: Bench, given: Path | None) -> None:
    stack, out = given or aws_stack.write(bench.folder / "stack"), bench.folder / "out"
    with github.serving() as server:
        job = Job(bench.folder, server)
        with moto.serving(bench.folder / "moto.log", job.env) as aws:
            job.env |= aws
            job.env["PLANGATE_KEY"] = job.run([bench.plangate, "keygen"], cwd=bench.folder)
            job.start_for(stack)
            plan(bench, job, out)
            verify(bench, job, out)
