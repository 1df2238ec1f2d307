#!/usr/bin/env python3
"""Checks each type and attribute in src/harm/knowledge against the real provider's schema.

conda-forge has no current GitHub or Cloudflare provider, so their names are not checked.
"""

import fnmatch
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolbox import catalog, install

KNOWLEDGE = Path(__file__).resolve().parents[1] / "src" / "harm" / "knowledge"

Json = dict[str, Any]


def schemas_of(name: str, version: str) -> Json:
    build = next((install.from_conda(f"terraform-provider-{name}", version) / "plugins").glob("*/*/*/*/*"))
    with tempfile.TemporaryDirectory() as scratch:
        install.link(Path(scratch, "mirror", "registry.opentofu.org", *build.parts[-4:]), build)
        Path(scratch, "main.tf").write_text(f'provider "{name}" {{}}')
        tofu, env = install.get(catalog.TOFU), {"PATH": os.environ["PATH"], "HOME": scratch}
        subprocess.check_output([tofu, "init", "-plugin-dir=mirror"], cwd=scratch, env=env)
        printed = subprocess.check_output([tofu, "providers", "schema", "-json"], cwd=scratch, env=env)
    (provider,) = json.loads(printed)["provider_schemas"].values()
    return {kind: schema["block"] for kind, schema in provider["resource_schemas"].items()}


def children(node: Json) -> Json:
    """The attributes and blocks inside a block, or inside an attribute that holds objects."""
    block = node.get("block") or node.get("nested_type") or node
    kind = node.get("type")
    while isinstance(kind, list) and kind[0] != "object":
        kind = kind[1]
    fields = {name: {"type": inner} for name, inner in kind[1].items()} if isinstance(kind, list) else {}
    return {**fields, **block.get("attributes", {}), **block.get("block_types", {})}


def has_path(node: Json, path: str) -> bool:
    step, _, rest = path.partition(".")
    inner = children(node)
    return step in inner and (not rest or has_path(inner[step], rest))


def texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def paths_of(entry: Json, written: list[str]) -> list[str]:
    """The paths from the resource down. The schema does not describe what is inside a JSON document."""
    prefix = f"{entry['each']}." if "each" in entry else ""
    outside = [path for path in written if path.startswith("/") or "document" not in entry]
    return [path[1:] if path.startswith("/") else prefix + path for path in outside]


def faults_in(entry: Json, schemas: Json) -> Iterator[str]:
    """Each type needs one of the entry's `attribute`s, and each path must belong to one of its types."""
    kinds = []
    for pattern in entry["types"]:
        matching = fnmatch.filter(schemas, pattern)
        kinds += matching
        if not matching:
            yield f"there is no type {pattern}"
    attributes = paths_of(entry, list(texts(entry.get("attribute"))))
    direction = entry.get("direction")
    fields = [*texts(direction.get("opens")), *texts(direction.get("widens"))] if isinstance(direction, dict) else []
    others = paths_of(entry, [*fields, *texts(entry.get("match-by")), *entry.get("where", {})])
    others += [*entry.get("was", {}), *entry.get("belongs-to", {})]
    others += texts([entry.get("scope"), entry.get("document"), entry.get("value")])
    for path in attributes + others:
        if not any(has_path(schemas[kind], path) for kind in kinds):
            yield f"{entry['types'][0]} and its siblings have no {path}"
    for needed in filter(None, [attributes, list(texts(entry.get("document")))]):
        for kind in set(kinds) & set(entry["types"]):
            if not any(has_path(schemas[kind], path) for path in needed):
                yield f"{kind} has none of {', '.join(needed)}"
    for parent in entry.get("belongs-to", {}).values():
        pattern, _, path = parent.partition(".")
        if not any(has_path(schemas[kind], path) for kind in fnmatch.filter(schemas, pattern)):
            yield f"there is no {parent}"


def main() -> None:
    schemas: Json = {}
    for name, version in catalog.SCHEMA_PROVIDERS.items():
        schemas |= schemas_of(name, version)
    faults, checked = [], 0
    for file in sorted(KNOWLEDGE.glob("*.yml")):
        if file.stem in catalog.SCHEMA_PROVIDERS:
            # conftest is at hand, and turns YAML into JSON.
            known = json.loads(subprocess.check_output([install.get(catalog.CONFTEST), "parse", file]))
            entries = [{"types": known["holds-data"]}, *known["remains"], *known["hazards"]]
            faults += [f"{file.name}: {fault}" for entry in entries for fault in faults_in(entry, schemas)]
            checked += len(entries)
    if faults:
        sys.exit("\n".join(faults))
    print(f"The names in all {checked} entries are in the providers' schemas.")


if __name__ == "__main__":
    main()
