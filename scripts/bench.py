"""usage: bench.py PLANGATE [PLAN.json]

Prints the CPU time and peak memory of each contender, best of five. Run it through scripts/bench.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ENTRIES = 10_000
TYPES = ("db_instance", "s3_bucket", "iam_policy", "iam_role", "instance", "sqs_queue", "subnet", "dynamodb_table")
# Of every twelve entries; about the mix of a large refactoring.
ACTIONS = (*[["no-op"]] * 6, ["create"], ["create"], ["update"], ["update"], ["delete"], ["delete", "create"])

JQ_FILTER = '[.resource_changes[] | select(.change.actions | index("delete")) | .address]'
REGO = """package main
deny contains change.address if {
  some change in input.resource_changes
  "delete" in change.change.actions
}
"""


def attributes(number: int, version: int) -> Json:
    statement = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"][:version], "Resource": f"b-{number}"}
    return {
        "id": f"id-{number}",
        "name": f"name-{number}",
        "size": 20 * version,
        "deletion_protection": False,
        "password": f"FAKE_secret_{number % 50}",
        "policy": json.dumps({"Statement": [statement]}),
        "tags": {"Name": f"name-{number}", "Team": "shop", "Version": str(version)},
        "ingress": [{"from_port": port, "cidr_blocks": ["10.0.0.0/16"]} for port in (80, 443)],
        **{f"setting_{setting}": f"value-{setting}" if setting % 2 else None for setting in range(24)},
    }


def entry(number: int) -> Json:
    actions, kind = ACTIONS[number % len(ACTIONS)], f"aws_{TYPES[number // len(ACTIONS) % len(TYPES)]}"
    change = {
        "actions": actions,
        "before": None if actions == ["create"] else attributes(number, 1),
        "after": None if actions == ["delete"] else attributes(number, 1 if actions == ["no-op"] else 2),
        "after_unknown": {},
        "before_sensitive": {"password": True} if kind == "aws_db_instance" else {},
        "after_sensitive": {"password": True} if kind == "aws_db_instance" else {},
        "replace_paths": [["size"]] if len(actions) == 2 else None,
    }
    return {"address": f'module.app["app-{number}"].{kind}.main', "mode": "managed", "type": kind, "change": change}


def made_plan() -> Json:
    entries = [entry(number) for number in range(ENTRIES)]

    def values(side: str) -> Json:
        present = [one for one in entries if one["change"][side]]
        return {"root_module": {"resources": [{"address": e["address"], "values": e["change"][side]} for e in present]}}

    return {
        "format_version": "1.2",
        "errored": False,
        "planned_values": values("after"),
        "resource_changes": entries,
        "prior_state": {"values": values("before")},
    }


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


def measure(command: list[str], folder: Path, expected: tuple[int, ...]) -> tuple[float, float]:
    runs = []
    for _ in range(5):
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in expected:
            sys.exit(f"{command[0]} exited with {process.returncode}")
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)))
    return min(runs)


def main() -> None:
    if sys.argv[1] == "--make":
        json.dump(made_plan(), sys.stdout, separators=(",", ":"))
        return
    plangate = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        plan = Path(sys.argv[2]) if len(sys.argv) > 2 else folder / "plan.json"
        if len(sys.argv) == 2:
            # In another process, since a child's peak memory starts at its parent's.
            with plan.open("w") as file:
                subprocess.run([sys.executable, __file__, "--make"], stdout=file, check=True)
        (folder / "rules.yml").write_text(json.dumps({"policy": {"rules": [rule(number) for number in range(100)]}}))
        (folder / "gate.rego").write_text(REGO)
        check = [plangate, "check", str(plan), "--format", "markdown"]
        contenders = {
            "plangate check": (check, (0, 3)),
            "plangate check, 100 rules": ([*check, "--config", "rules.yml"], (0, 3)),
            "jq, listing destroys": (["jq", JQ_FILTER, str(plan)], (0,)),
            "conftest, one rule": (["conftest", "test", "--policy", "gate.rego", str(plan)], (0, 1)),
        }
        print(f"{plan.stat().st_size / 2**20:.0f} MiB of JSON\n\n| program | CPU s | peak MiB |\n|---|--:|--:|")
        for name, (command, expected) in contenders.items():
            seconds, mebibytes = measure(command, folder, expected)
            print(f"| {name} | {seconds:.2f} | {mebibytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
