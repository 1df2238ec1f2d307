#!/usr/bin/env python3
"""usage: fixtures.py [CASE...]

Makes the plans in tests/fixtures/plans again, with the real engines. In each case's folder,
`before.tf.txt` is applied and then `main.tf` is planned. All secrets are fake (FAKE_*).
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from toolbox import catalog, install, sets

PLANS = sets.REPOSITORY / "tests" / "fixtures" / "plans"

TOFU = catalog.Tool("tofu", "opentofu", catalog.TOFU.version)
TERRAFORM = catalog.Tool("terraform", "terraform", catalog.TERRAFORM.version)
OLD_FORMATS = (catalog.Tool("terraform", "terraform", "0.12.31"), catalog.Tool("terraform", "terraform", "1.3.9"))


def taint_and_depose(folder: Path) -> None:
    """Leaves the state as an apply that failed halfway would."""
    path = folder / "terraform.tfstate"
    state = json.loads(path.read_text())
    instances = {resource["name"]: resource["instances"] for resource in state["resources"]}
    instances["taint"][0]["status"] = "tainted"
    instances["dep"].append({**instances["dep"][0], "deposed": "00000001"})
    path.write_text(json.dumps(state))


def delete_drifting_files(folder: Path) -> None:
    for file in folder.glob("drift*.txt"):
        file.unlink()


@dataclass(frozen=True)
class Case:
    engines: tuple[catalog.Tool, ...] = (TOFU, TERRAFORM)
    arguments: tuple[str, ...] = ()
    between: Callable[[Path], None] | None = None
    keep_saved_plan: bool = False


WITH_OLDEST = (TOFU, TERRAFORM, catalog.OLDEST_TERRAFORM)

CASES = {
    "action-invoke": Case((TERRAFORM,), ("-invoke=action.local_command.c",)),
    "destroy-mode": Case(arguments=("-destroy",), keep_saved_plan=True),
    "drift": Case(between=delete_drifting_files),
    "errored": Case(WITH_OLDEST, keep_saved_plan=True),
    "formats": Case((*OLD_FORMATS, catalog.OLDEST_TOFU, *WITH_OLDEST), keep_saved_plan=True),
    "mixed": Case(arguments=("-replace=terraform_data.req",), between=taint_and_depose),
    "sensitive": Case(WITH_OLDEST, ("-var=s=FAKE_NEW",), delete_drifting_files),
    "targeted": Case(arguments=("-target=terraform_data.a",), keep_saved_plan=True),
    "action-trigger": Case((TERRAFORM,)),
}


def make(source: Path, case: Case, tool: catalog.Tool, configuration: Path) -> None:
    engine = install.get(tool)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    environment |= {"TF_CLI_CONFIG_FILE": str(configuration), "CHECKPOINT_DISABLE": "1"}
    init = ["init"]
    if tool.version.startswith("0.12"):
        environment["TF_CLI_CONFIG_FILE"] = os.devnull
        plugin = next((install.folder() / "providers" / "registry.terraform.io" / "hashicorp" / "null").glob("*/*"))
        init.append(f"-plugin-dir={plugin}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(source, Path(scratch) / "stack"))

        def run(*arguments: str, check: bool = True) -> bytes:
            done = subprocess.run(
                [engine, *arguments], cwd=folder, env=environment, stdout=subprocess.PIPE, check=check
            )
            return done.stdout

        if (source / "before.tf.txt").exists():
            shutil.copy(source / "before.tf.txt", folder / "main.tf")
            run(*init)
            run("apply", "-input=false", "-auto-approve")
            shutil.copy(source / "main.tf", folder / "main.tf")
        if case.between:
            case.between(folder)
        run(*init)
        run("plan", "-input=false", "-out=saved", *case.arguments, check=source.name != "errored")
        name = f"{tool.program}-{tool.version}"
        (source / f"{name}.json").write_bytes(run("show", "-json", "saved"))
        (source / f"{name}.txt").write_bytes(run("show", "-no-color", "saved"))
        if case.keep_saved_plan:
            shutil.copy(folder / "saved", source / f"{name}.tfplan")


def main() -> None:
    configuration = sets.providers()
    for source in [PLANS / name for name in sys.argv[1:]] or sorted(PLANS.iterdir()):
        case = CASES.get(source.name, Case())
        for tool in case.engines:
            print(source.name, tool.program, tool.version, file=sys.stderr)
            make(source, case, tool, configuration)


if __name__ == "__main__":
    main()
