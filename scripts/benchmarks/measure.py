"""Runs a program several times, and keeps its best figures."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    mebibytes: float


@dataclass(frozen=True)
class Bench:
    plangate: str
    folder: Path

    def measure(
        self, command: list[str], expected: tuple[int, ...] = (0,), cwd: Path | None = None, runs: int = 5
    ) -> Cost:
        costs = []
        for _ in range(runs):
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=cwd or self.folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in expected:
                sys.exit(f"{' '.join(command)} exited with {process.returncode}")
            mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            costs.append((usage.ru_utime + usage.ru_stime, wall, mebibytes))
        return Cost(*map(min, zip(*costs, strict=True)))

    def plan(self, shape: str, size: int) -> Path:
        path = self.folder / f"{shape}-{size}.json"
        with path.open("w") as file:
            maker = [sys.executable, "-m", "benchmarks.plans", shape, str(size)]
            subprocess.run(maker, cwd=Path(__file__).parents[1], stdout=file, check=True)
        return path


def table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    print(f"## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
