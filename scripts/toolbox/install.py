"""Takes a program from PATH, else from conda-forge, else from its makers' release."""

import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from collections.abc import Callable
from pathlib import Path

from .catalog import MICROMAMBA_RELEASES, Release, Tool


class MissingToolError(Exception):
    pass


def folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PLANGATE_TOOLS") or cache / "plangate" / "tools").absolute()


def this_platform() -> str:
    arm = platform.machine() in ("arm64", "aarch64")
    return ("osx-arm64" if arm else "osx-64") if sys.platform == "darwin" else ("linux-aarch64" if arm else "linux-64")


def once(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder `name`, filled on first use. An interrupted install is done again."""
    target = folder() / "installed" / name
    done = target / ".complete"
    if not done.exists():
        print(f"installing {name} into {folder()}", file=sys.stderr)
        shutil.rmtree(target, ignore_errors=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            fill(target)
        except (OSError, subprocess.CalledProcessError) as error:
            raise MissingToolError(f"cannot install {name}: {error}") from error
        done.touch()
    return target


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, check=True)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def on_path(program: str, at_least: str | None) -> Path | None:
    found = shutil.which(program)
    # Without `at_least` the program is not even asked: act, for one, opens a socket when it starts.
    if not found or not at_least:
        return None
    quiet = {**os.environ, "CHECKPOINT_DISABLE": "1"}
    said = subprocess.run([found, "--version"], env=quiet, capture_output=True, text=True, check=False).stdout
    version = re.search(r"\d+\.\d+\.\d+", said)
    return Path(found).resolve() if version and numbers(version[0]) >= numbers(at_least) else None


def download(program: str, release: Release) -> Path:
    def fill(target: Path) -> None:
        with urllib.request.urlopen(release.url, timeout=120) as reply:
            content: bytes = reply.read()
        if hashlib.sha256(content).hexdigest() != release.sha256:
            raise MissingToolError(f"cannot install {program}: {release.url} does not have the pinned checksum")
        if release.url.endswith(".zip"):
            content = zipfile.ZipFile(io.BytesIO(content)).read(program)
        target.mkdir()
        (target / program).write_bytes(content)
        (target / program).chmod(0o755)

    return once(f"{program}-{release.sha256[:12]}", fill) / program


def conda_on_path() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def from_conda(package: str, version: str) -> Path:
    """The prefix that holds the package."""

    def fill(target: Path) -> None:
        conda = conda_on_path() or download("micromamba", MICROMAMBA_RELEASES[this_platform()])
        channel = ("--override-channels", "--channel", "conda-forge")
        run(conda, "create", "--yes", "--quiet", "--prefix", target, *channel, f"{package}={version}")

    return once(f"{package}-{version}", fill)


def get(tool: Tool) -> Path:
    if found := on_path(tool.program, tool.at_least):
        return found
    if not conda_on_path() and (release := tool.releases.get(this_platform())):
        return download(tool.program, release)
    return from_conda(tool.package, tool.version) / "bin" / tool.program


def from_pypi(name: str, requirements: list[str]) -> Path:
    """The folder that holds the packages' programs."""

    def fill(target: Path) -> None:
        run(sys.executable, "-m", "venv", target)
        run(target / "bin" / "pip", "install", "--quiet", *requirements)

    return once(f"{name}-{hashlib.sha256(' '.join(requirements).encode()).hexdigest()[:12]}", fill) / "bin"


def from_crates(crate: str, version: str) -> Path:
    """The crate's program."""

    def fill(target: Path) -> None:
        run("cargo", "install", "--quiet", "--locked", "--debug", "--root", target, f"{crate}@{version}")

    return once(f"{crate}-{version}", fill) / "bin" / crate


def from_npm(project: Path, node: Path) -> Path:
    """The `node_modules` of a project's lock file."""

    def fill(target: Path) -> None:
        target.mkdir()
        for name in ("package.json", "package-lock.json"):
            shutil.copy(project / name, target)
        with_node = {**os.environ, "PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"}
        run("npm", "ci", "--silent", "--ignore-scripts", "--no-audit", cwd=target, env=with_node)

    lock = hashlib.sha256((project / "package-lock.json").read_bytes()).hexdigest()
    return once(f"npm-{lock[:12]}", fill) / "node_modules"


def link(path: Path, target: Path) -> None:
    if not (path.is_symlink() and path.readlink() == target):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)
