"""Runs a program several times, and keeps its best figures."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import launcher

RUNS = 5


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    mebibytes: float


@dataclass(frozen=True)
class Bench:
    plangate: str
    folder: Path
    runs: int | None

    def repeats(self, usual: int = RUNS) -> range:
        return range(self.runs or usual)

    def measure(
        self, command: list[str], expected: tuple[int, ...] = (0,), cwd: Path | None = None, runs: int = RUNS
    ) -> Cost:
        launch = [sys.executable, "-I", "-S", launcher.__file__, program(command[0]), *command[1:]]
        costs = []
        for _ in self.repeats(runs):
            code, *figures = subprocess.check_output(launch, cwd=cwd or self.folder, text=True).split()
            if int(code) not in expected:
                sys.exit(f"{' '.join(command)} exited with {code}")
            costs.append([float(figure) for figure in figures])
        return Cost(*map(min, zip(*costs, strict=True)))

    def plan(self, shape: str, size: int) -> Path:
        path = self.folder / f"{shape}-{size}.json"
        with path.open("w") as file:
            maker = [sys.executable, "-m", "benchmarks.plans", shape, str(size)]
            subprocess.run(maker, cwd=Path(__file__).parents[1], stdout=file, check=True)
        return path


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"cannot find the program {name}")


def table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    print(f"## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
