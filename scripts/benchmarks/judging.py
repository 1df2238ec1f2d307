"""`check` on one large plan, beside jq and conftest."""

import json
from pathlib import Path

from .measure import Bench, Program, table
from .plans import TYPES, Json

JQ_FILTER = '[.resource_changes[] | select(.change.actions | index("delete")) | .address]'
REGO = """package main
deny contains change.address if {
  some change in input.resource_changes
  "delete" in change.change.actions
}
"""


def rule(number: int) -> Json:
    """Half have a condition, and a fifth of those apply to every type."""
    kind = f"aws_{TYPES[number // 10 % len(TYPES)]}"
    selectors: list[Json] = [
        {"actions": ["destroy", "replace"], "types": [f"{kind}*"], "addresses": [f'*["app-{number}"]*']},
        {"addresses": [f"module.team{number}.*"]},
        {"actions": ["destroy"], "stacks": [f"envs/{number}"], "reasons": ["removed-from-code"]},
        {"types": [f"google_{number}_*"]},
        {"actions": ["forget"], "types": [kind]},
        {"types": [kind], "when": f"has(after.size) && after.size > {100 + number}"},
        {"types": [kind], "actions": ["update"], "when": f"'tags.Owner{number}' in changed"},
        {"types": [kind], "when": f"has(after.ingress) && after.ingress.exists(r, r.from_port == {number + 1000})"},
        {"types": [kind], "when": f"has(before.name) && before.name.startsWith('keep-{number}')"},
        {"when": f"has(before.protection_{number}) && !after.protection_{number}"},
    ]
    return {"id": f"rule-{number}", "effect": "approve", **selectors[number % 10]}


def run(bench: Bench, given: Path | None) -> None:
    plan = given or bench.plan("mixed", 10_000)
    (bench.folder / "rules.yml").write_text(json.dumps({"policy": {"rules": [rule(number) for number in range(100)]}}))
    (bench.folder / "gate.rego").write_text(REGO)
    check = [bench.plangate, "check", str(plan), "--format", "markdown"]
    programs = {
        "plangate check": Program(check, (0, 3)),
        "plangate check, 100 rules": Program([*check, "--config", "rules.yml"], (0, 3)),
        "jq, listing destroys": Program(["jq", JQ_FILTER, str(plan)]),
        "conftest, one rule": Program(["conftest", "test", "--policy", "gate.rego", str(plan)], (0, 1)),
    }
    costs = dict(zip(programs, bench.measure(list(programs.values())), strict=True))
    ours, size = costs["plangate check"], plan.stat().st_size / 2**20
    rows = [
        [name, f"{one.cpu:.2f}", f"{one.cpu / ours.cpu:.1f}", f"{one.mebibytes:.0f}", f"{one.mebibytes / size:.2f}"]
        for name, one in costs.items()
    ]
    table(f"Judging {size:.0f} MiB of JSON", ["program", "CPU s", "times ours", "peak MiB", "times the file"], rows)
