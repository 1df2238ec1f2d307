"""Runs a program several times, and keeps its best figures."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import launcher

RUNS = 9


@dataclass(frozen=True)
class Program:
    command: list[str]
    exit_codes: tuple[int, ...] = (0,)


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

    def measure(self, programs: list[Program], cwd: Path | None = None) -> list[Cost]:
        """They take turns, so that a machine that slows down for a while favours none."""

        def once(command: list[str], expected: tuple[int, ...]) -> list[float]:
            launch = [sys.executable, "-I", "-S", launcher.__file__, program(command[0]), *command[1:]]
            code, *figures = subprocess.check_output(launch, cwd=cwd or self.folder, text=True).split()
            if int(code) not in expected:
                sys.exit(f"{' '.join(command)} exited with {code}")
            return [float(figure) for figure in figures]

        rounds = [[once(one.command, one.exit_codes) for one in programs] for _ in self.repeats()]
        return [Cost(*map(min, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]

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
