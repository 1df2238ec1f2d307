"""A workflow job without a runner: a pull request's checkout, its variables, and an engine that logs its runs."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from toolbox import install

from .github import REPOSITORY, GitHub
from .measure import program

STATE = "terraform.tfstate"
RECORD = "refs/plangate/record"
NOT_CODE = (".git", ".terraform", ".plangate", "*.tfstate*")

# Bash 5 has a clock of its own, so this adds only a millisecond or two.
WRAPPER = """#!/usr/bin/env bash
start=${{EPOCHREALTIME:?scripts/bench needs bash 5}}
{engine} "$@"
code=$?
echo "$start $EPOCHREALTIME $code $*" >>{log}
exit "$code"
"""


@dataclass(frozen=True, order=True)
class EngineRun:
    start: float
    end: float
    name: str

    @staticmethod
    def parse(line: str) -> "EngineRun":
        start, end, code, *words = line.split()
        name = [*takewhile(str.isalpha, words), *(word for word in words if word == "-refresh-only")]
        return EngineRun(float(start), float(end), " ".join(name) + ("" if code == "0" else " (failed)"))


@dataclass(frozen=True)
class Trace:
    wall: float
    # In the order of their starts.
    engine_runs: list[EngineRun]
    requests: int

    def without_engine(self) -> float:
        """Seconds. Engine runs can overlap, and such time counts once."""
        covered, reached = 0.0, 0.0
        for run in self.engine_runs:
            covered += max(0.0, run.end - max(run.start, reached))
            reached = max(reached, run.end)
        return self.wall - covered


class Job:
    def __init__(self, home: Path, github: GitHub) -> None:
        self.home, self.github = home, github
        self.checkout, self.log = home / "checkout", home / "engine.log"
        wrapper = home / "bin" / "tofu"
        wrapper.parent.mkdir()
        wrapper.write_text(WRAPPER.format(engine=shlex.quote(program("tofu")), log=shlex.quote(str(self.log))))
        wrapper.chmod(0o755)
        (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.com\n")
        # Only PATH is inherited, so no real credentials are within reach.
        self.env = {
            "HOME": str(home),
            "PATH": f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}",
            "TF_CLI_CONFIG_FILE": str(install.folder() / "engines.tfrc"),
            "CHECKPOINT_DISABLE": "1",
            "GIT_ALLOW_PROTOCOL": "file",
            # A request for any other host ends at the stub, and fails the benchmark.
            "HTTP_PROXY": github.url,
            "HTTPS_PROXY": github.url,
            "NO_PROXY": "127.0.0.1",
        }

    def run(self, command: list[str], expected: tuple[int, ...] = (0,), cwd: Path | None = None) -> str:
        done = subprocess.run(
            command, cwd=cwd or self.checkout, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if self.github.unexpected:
            sys.exit(f"{' '.join(command)} made unexpected requests: {', '.join(self.github.unexpected)}")
        if done.returncode not in expected:
            sys.exit(f"{' '.join(command)} exited with {done.returncode}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
        return done.stdout.strip()

    def trace(self, commands: list[list[str]], expected: tuple[int, ...] = (0,)) -> Trace:
        """Runs the commands in turn, in a checkout that has only the committed files and the state."""
        self.run(["git", "clean", "-qfdx", "--exclude", STATE])
        self.log.write_text("")
        self.github.requests.clear()
        start = time.perf_counter()
        for command in commands:
            self.run(command, expected)
        wall = time.perf_counter() - start
        return Trace(wall, sorted(map(EngineRun.parse, self.log.read_text().splitlines())), len(self.github.requests))

    def start_for(self, stack: Path, root: str = ".") -> None:
        """Applies `root` in `before` as the default branch, and checks out a pull request for `after`."""
        origin = self.home / "origin"

        def git(*words: str) -> str:
            return self.run(["git", *words], cwd=origin)

        def copy(side: str) -> None:
            shutil.copytree(stack / side, origin, ignore=shutil.ignore_patterns(*NOT_CODE), dirs_exist_ok=True)

        def commit() -> str:
            git("add", "--all")
            git("commit", "-qm", "change")
            return git("rev-parse", "HEAD")

        copy("before")
        git("init", "-q", "--initial-branch=main")
        (origin / ".git/info/exclude").write_text("\n".join(NOT_CODE))
        self.run(["tofu", "init", "-no-color"], cwd=origin / root)
        # Most of an apply is the provider's waiting.
        self.run(["tofu", "apply", "-no-color", "-auto-approve", "-parallelism=30"], cwd=origin / root)
        base = commit()
        git("switch", "-qc", "change")
        git("rm", "-qr", ".", ":!.terraform.lock.hcl")
        copy("after")
        head = commit()
        git("switch", "-qc", "merge", "main")
        git("merge", "-q", "--no-ff", "--no-edit", "change")
        git("clone", "-q", "--depth=1", origin.as_uri(), str(self.checkout))
        for state in origin.glob(STATE):
            shutil.copy(state, self.checkout)
        (self.home / "event.json").write_text(json.dumps(self.github.open_pull_request(base, head)))
        self.env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.github.url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": "1",
            "GITHUB_SHA": git("rev-parse", "HEAD"),
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(self.home / "event.json"),
            "GITHUB_STEP_SUMMARY": str(self.home / "summary"),
            "GITHUB_OUTPUT": str(self.home / "output"),
            "PLANGATE_TOKEN": "FAKE_token",
        }
        for name in ("summary", "output"):
            (self.home / name).touch()
