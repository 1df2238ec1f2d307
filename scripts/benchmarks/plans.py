"""usage: python -m benchmarks.plans SHAPE SIZE

Prints a made-up plan. It runs as a process of its own, so that its memory is given back before anything is measured.
"""

import hashlib
import json
import random
import sys
from typing import Any

Json = dict[str, Any]

TYPES = ("db_instance", "s3_bucket", "iam_policy", "iam_role", "instance", "sqs_queue", "subnet", "dynamodb_table")
# Of every twelve entries; about the mix of a large refactoring.
ACTIONS = (*[["no-op"]] * 6, ["create"], ["create"], ["update"], ["update"], ["delete"], ["delete", "create"])


def attributes(number: int, version: int) -> Json:
    statement = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"][:version], "Resource": f"b-{number}"}
    unsorted = {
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
    return dict(sorted(unsorted.items()))


def entry(number: int) -> Json:
    actions, kind = ACTIONS[number % len(ACTIONS)], f"aws_{TYPES[number // len(ACTIONS) % len(TYPES)]}"
    marks: Json = {"ingress": [{"cidr_blocks": [False]}] * 2, "tags": {}}
    marks |= {"password": True} if kind == "aws_db_instance" else {}
    change = {
        "actions": actions,
        "before": None if actions == ["create"] else attributes(number, 1),
        "after": None if actions == ["delete"] else attributes(number, 1 if actions == ["no-op"] else 2),
        "after_unknown": {},
        "before_sensitive": marks,
        "after_sensitive": marks,
        "replace_paths": [["size"]] if len(actions) == 2 else None,
    }
    return {"address": f'module.app["app-{number}"].{kind}.main', "mode": "managed", "type": kind, "change": change}


def plan_of(entries: list[Json]) -> Json:
    """With the fields that an engine writes, since they are most of a real file."""

    def named(one: Json) -> Json:
        provider = "registry.opentofu.org/hashicorp/aws"
        return {
            "address": one["address"],
            "mode": "managed",
            "type": one["type"],
            "name": "main",
            "provider_name": provider,
        }

    def values(side: str) -> Json:
        resources = [
            {
                **named(one),
                "schema_version": 0,
                "values": one["change"][side],
                "sensitive_values": one["change"].get(f"{side}_sensitive", {}),
            }
            for one in entries
            if one["change"][side]
        ]
        return {"root_module": {"resources": resources}}

    return {
        "format_version": "1.2",
        "errored": False,
        "planned_values": values("after"),
        "resource_changes": [{**named(one), **one} for one in entries],
        "prior_state": {"values": values("before")},
    }


def mixed(size: int) -> Json:
    return plan_of([entry(number) for number in range(size)])


def change(address: str, before: Json | None, after: Json | None, marks: Json | None = None) -> Json:
    actions = ["update" if before and after else "delete" if before else "create"]
    sides = {"before": before, "after": after, "before_sensitive": marks or {}, "after_sensitive": marks or {}}
    return {"address": address, "type": address.split(".")[0], "change": {"actions": actions, **sides}}


def renames(size: int) -> Json:
    olds = [change(f"aws_sqs_queue.old_{number}", attributes(number, 1), None) for number in range(size // 2)]
    return plan_of(olds + [change(f"aws_sqs_queue.new_{n}", None, attributes(n, 1)) for n in range(size // 2)])


def secrets(size: int) -> Json:
    """Each is also copied into a changed attribute that has no mark, where it must be found."""

    def side(number: int, version: int) -> Json:
        password = hashlib.sha256(str(number).encode()).hexdigest()[:32]
        return {**attributes(number, version), "password": password, "command": f"start-v{version} {password}"}

    return plan_of(
        [change(f"aws_db_instance.db[{n}]", side(n, 1), side(n, 2), {"password": True}) for n in range(size)]
    )


def sequences(size: int) -> list[list[str]]:
    """A tenth of the items change, and a stretch of them is shuffled."""
    old = [f"item number {number}" for number in range(size)]
    new = [f"{item}, changed" if number % 10 == 0 else item for number, item in enumerate(old)]
    new[: size // 4] = random.Random(1).sample(new[: size // 4], size // 4)
    return [old, new]


def long_list(size: int) -> Json:
    old, new = sequences(size)
    return plan_of([change("aws_wafv2_ip_set.all", {"addresses": old}, {"addresses": new})])


def long_text(size: int) -> Json:
    old, new = ("\n".join(lines) for lines in sequences(size))
    return plan_of([change("aws_s3_object.all", {"content": old}, {"content": new})])


SHAPES = {"mixed": mixed, "renames": renames, "secrets": secrets, "list": long_list, "text": long_text}

if __name__ == "__main__":
    print(json.dumps(SHAPES[sys.argv[1]](int(sys.argv[2])), separators=(",", ":")))
