"""How many of the hazards in examples/harm plangate and checkov name, and among how many findings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from toolbox import catalog, install

from . import moto
from .measure import Bench, program, table

EXAMPLE = Path(__file__).parents[2] / "examples" / "harm"

HAZARDS = {
    "aws_cloudwatch_log_group.payments",
    "aws_dynamodb_table.orders",
    "aws_dynamodb_table.refunds[0]",
    "aws_ecr_repository.shop",
    "aws_iam_role.release",
    "aws_iam_role.reports",
    "aws_instance.worker",
    "aws_s3_bucket_lifecycle_configuration.invoices[0]",
    "aws_s3_bucket_policy.invoices",
    "aws_s3_bucket_versioning.invoices",
    "aws_security_group.workers",
    "aws_vpc_security_group_ingress_rule.postgres",
}

Finding = tuple[str, str]


def make_plans(folder: Path) -> tuple[Path, Path]:
    """Applies the example to moto. Returns the JSON of a plan that changes nothing, and of the harmful plan."""
    shutil.copy(EXAMPLE / "main.tf", folder)
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TF_CLI_CONFIG_FILE": str(install.folder() / "engines.tfrc"),
    }
    with moto.serving(folder / "moto.log", env) as aws:

        def tofu(*words: str) -> str:
            return subprocess.check_output([program("tofu"), *words], cwd=folder, env=env | aws, text=True)

        tofu("init", "-input=false")
        tofu("apply", "-input=false", "-auto-approve")
        for careless in ("false", "true"):
            tofu("plan", "-input=false", f"-var=careless={careless}", "-out=plan")
            (folder / f"{careless}.json").write_text(tofu("show", "-json", "plan"))
    return folder / "false.json", folder / "true.json"


def plangate_findings(bench: Bench, plan: Path) -> list[Finding]:
    command = [bench.plangate, "check", str(plan), "--format=json"]
    report = json.loads(subprocess.run(command, cwd=bench.folder, stdout=subprocess.PIPE, check=False).stdout)
    return [(finding["address"], finding["rule"]) for finding in report["stacks"][0]["findings"]]


def checkov_findings(plan: Path) -> list[Finding]:
    checkov = install.from_pypi("checkov", catalog.CHECKOV) / "checkov"
    command = [str(checkov), "--skip-download", "--framework=terraform_plan", "--output=json", f"--file={plan}"]
    env = {"PATH": os.environ["PATH"], "HOME": str(plan.parent), "CKV_SKIP_PACKAGE_UPDATE_CHECK": "true"}
    report = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=False).stdout)
    return [(check["resource"], check["check_id"]) for check in report["results"]["failed_checks"]]


def run(bench: Bench) -> None:
    unchanged, harmful = make_plans(bench.folder)
    ours, our_baseline = plangate_findings(bench, harmful), plangate_findings(bench, unchanged)
    theirs, their_baseline = checkov_findings(harmful), checkov_findings(unchanged)
    we_name = {address for address, rule in ours if rule not in ("destroy", "replace")}
    # checkov judges the result, so any finding that the change causes on a resource counts as naming its hazard.
    # It reports versioning on the bucket.
    caused = {address for address, _ in set(theirs) - set(their_baseline)}
    they_name = {"aws_s3_bucket_versioning.invoices" if one == "aws_s3_bucket.invoices" else one for one in caused}
    rows = [
        [name, f"{len(named & HAZARDS)} of {len(HAZARDS)}", str(len(findings)), str(len(baseline))]
        for name, named, findings, baseline in (
            ("plangate", we_name, ours, our_baseline),
            ("checkov", they_name, theirs, their_baseline),
        )
    ]
    table("Naming harm", ["program", "hazards named", "findings in all", "findings when nothing changes"], rows)
    print("checkov's findings that the change causes:", sorted(set(theirs) - set(their_baseline)), file=sys.stderr)
