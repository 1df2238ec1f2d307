"""usage: python -m benchmarks.plans SHAPE SIZE

Prints a made-up plan. It runs as a process of its own, since a child's peak memory starts at its parent's.
"""

import json
import sys
from typing import Any

Json = dict[str, Any]

TYPES = ("db_instance", "s3_bucket", "iam_policy", "iam_role", "instance", "sqs_queue", "subnet", "dynamodb_table")
# Of every twelve entries; about the mix of a large refactoring.
ACTIONS = (*[["no-op"]] * 6, ["create"], ["create"], ["update"], ["update"], ["delete"], ["delete", "create"])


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


def plan_of(entries: list[Json]) -> Json:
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


def mixed(size: int) -> Json:
    return plan_of([entry(number) for number in range(size)])


SHAPES = {"mixed": mixed}

if __name__ == "__main__":
    json.dump(SHAPES[sys.argv[1]](int(sys.argv[2])), sys.stdout, separators=(",", ":"))
