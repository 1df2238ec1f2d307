#!/usr/bin/env python3
"""Fails if source files import each other in a cycle. A `pub use` is followed to the item's own file."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

SOURCE = Path(__file__).resolve().parent.parent / "src"
USE = re.compile(r"^(pub(?:\(\w+\))? )?use ((?:crate|super|self|\w+)::[^;]+);", re.MULTILINE)


def paths_in(tree: str) -> Iterator[list[str]]:
    """Expands `a::{b, c::{d}}` to `a::b` and `a::c::d`."""
    group = re.search(r"([\w:]+)::\{([^{}]*)\}", tree)
    if group is None:
        yield from (path.split(" as ")[0].strip().split("::") for path in tree.split(",") if path.strip())
        return
    items = ",".join(f"{group[1]}::{item.strip()}" for item in group[2].split(",") if item.strip())
    yield from paths_in(tree[: group.start()] + items + tree[group.end() :])


class Crate:
    def __init__(self, source: Path) -> None:
        self.texts: dict[Module, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            self.texts[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = file.read_text()

    def uses(self, module: Module) -> Iterator[tuple[bool, Module]]:
        """Whether each `use` is public, and its path from the crate's root."""
        for public, tree in USE.findall(self.texts[module]):
            for path in paths_in(tree):
                start = () if path[0] == "crate" else module[: len(module) - path.count("super")]
                if path[0] in ("crate", "super", "self") or (*module, path[0]) in self.texts:
                    yield bool(public), (*start, *(step for step in path if step not in ("crate", "super", "self")))

    def home(self, path: Module) -> Module:
        module = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in self.texts)
        if module == path:
            return module
        name = path[len(module)]
        for public, exported in self.uses(module):
            defines = rf"pub (?:struct|enum|fn|const|type|trait) {name}\b"
            in_glob = exported[-1] == "*" and re.search(defines, self.texts.get(exported[:-1], ""))
            if public and (exported[-1] == name or in_glob):
                return self.home((*exported[:-1], name))
        return module

    def imports(self, module: Module) -> set[Module]:
        return {self.home(path) for public, path in self.uses(module) if not public} - {module}


def cycles(graph: dict[Module, set[Module]]) -> Iterator[list[Module]]:
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            cycle: list[Module] = error.args[1][::-1]
            graph[cycle[0]].remove(cycle[1])
            yield cycle
        else:
            return


def main() -> int:
    crate = Crate(SOURCE)
    found = list(cycles({module: crate.imports(module) for module in crate.texts}))
    for cycle in found:
        print("import cycle:", " -> ".join("::".join(module) for module in cycle), file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
