"""`stacks --changed-since` on a made-up repository, beside `git grep`."""

import json
import subprocess
import sys
from pathlib import Path

from .measure import Bench, Program, table

VARIABLE = """variable "{name}" {{
  description = "The {name} of this part."
  type        = string
  default     = "plain"
}}
"""

RESOURCE = """resource "aws_sqs_queue" "queue_{number}" {{
  name                      = "${{var.name}}-{number}"
  message_retention_seconds = 86400
  policy                    = jsonencode({{ Statement = [{{ Effect = "Allow", Action = ["sqs:SendMessage"] }}] }})
  tags                      = merge(local.tags, {{ Team = var.team }})
}}
"""

CALL = """module "part_{number}" {{
  source = "{source}"
  name   = var.name
  team   = var.team
}}
"""

BACKEND = """terraform {{
  backend "s3" {{
    bucket = "state"
    key    = "{number}.tfstate"
  }}
}}
"""


def write(folder: Path, calls: list[str], resources: int, more: dict[str, str]) -> None:
    folder.mkdir(parents=True)
    blocks = [CALL.format(number=number, source=source) for number, source in enumerate(calls)]
    files = {
        "main.tf": "\n".join([*blocks, *(RESOURCE.format(number=number) for number in range(resources))]),
        "variables.tf": "\n".join(VARIABLE.format(name=name) for name in ("name", "team", "region")),
        **more,
    }
    for name, text in files.items():
        (folder / name).write_text(text)


def make(root: Path, stacks: int, modules: int) -> int:
    """Each stack calls three modules, and each of those one more. Returns how many the last commit affects."""
    half = modules // 2
    for number in range(modules):
        script = 'locals { script = file("${path.module}/start.sh") }\n'
        calls = [f"../m{half + number}"] if number < half else []
        write(root / f"modules/m{number}", calls, 6, {"locals.tf": script, "start.sh": "true\n"})
    called = [[(number + step) % half for step in range(3)] for number in range(stacks)]
    for number, parts in enumerate(called):
        more = {"backend.tf": BACKEND.format(number=number), "terraform.tfvars": f'name = "s{number}"\n'}
        write(root / f"live/team{number % 20}/s{number}", [f"../../../modules/m{part}" for part in parts], 2, more)
    git = ["git", "-C", str(root), "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"], ["gc", "-q"]):
        subprocess.run([*git, *words], check=True)
    (root / f"modules/m{half}/outputs.tf").write_text('output "name" { value = var.name }\n')
    for words in (["add", "."], ["commit", "-qm", "two levels down"]):
        subprocess.run([*git, *words], check=True)
    return sum(0 in parts for parts in called)


def run(bench: Bench) -> None:
    rows, walls = [], []
    for stacks, modules in ((100, 20), (1000, 200)):
        root = bench.folder / f"repository-{stacks}"
        expected = make(root, stacks, modules)
        command = [bench.plangate, "stacks", "--changed-since", "HEAD~1", "--format", "json"]
        found = len(json.loads(subprocess.run(command, cwd=root, capture_output=True, check=True).stdout)["stacks"])
        if found != expected:
            sys.exit(f"plangate found {found} affected stacks, and there are {expected}")
        costs = bench.measure([Program(command), Program(["git", "grep", "-c", "source"])], root)
        ours, grep = (cost.wall for cost in costs)
        walls.append(ours)
        figures = [f"{ours:.3f}", f"{grep:.3f}", f"{ours / grep:.1f}", f"{ours / walls[0]:.1f}"]
        rows.append([f"{stacks:,} stacks, {modules} modules", *figures])
    heads = ["repository", "plangate s", "git grep s", "times git grep", "times the small one"]
    table("Finding the affected stacks", heads, rows)
