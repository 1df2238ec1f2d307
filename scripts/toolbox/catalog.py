"""Which programs, in which versions, and where their makers publish them."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Release:
    """The makers' own download: a zip that holds the program, or the bare program."""

    url: str
    sha256: str


@dataclass(frozen=True)
class Tool:
    program: str
    package: str
    version: str
    # The oldest version on PATH that is good enough; None takes only the pinned one.
    at_least: str | None = None
    # By conda's name for the platform.
    releases: dict[str, Release] = field(default_factory=dict)


def terraform_release(platform: str, sha256: str) -> Release:
    return Release(f"https://releases.hashicorp.com/terraform/1.15.5/terraform_1.15.5_{platform}.zip", sha256)


def micromamba_release(platform: str, sha256: str) -> Release:
    releases = "https://github.com/mamba-org/micromamba-releases/releases/download"
    return Release(f"{releases}/2.9.0-0/micromamba-{platform}", sha256)


TERRAFORM_RELEASES = {
    "linux-64": terraform_release("linux_amd64", "702b2136af6728c8ff037f843dd2dbce2b7ad88786b7381d1d72aefa250f601c"),
    "linux-aarch64": terraform_release(
        "linux_arm64", "06e7b48de826146c6d9331ba35b13da12332d8392be30d1dd6b789ba4713fff0"
    ),
    "osx-64": terraform_release("darwin_amd64", "3687d07c034b3e7deed5b072cd8ae2b34835bcb139baec3fc4f5fd534dabf5ed"),
    "osx-arm64": terraform_release("darwin_arm64", "01137660510005b918bba82154866fbeac4393163d8277c2abe861dfb5842c3c"),
}

MICROMAMBA_RELEASES = {
    platform: micromamba_release(platform, sha256)
    for platform, sha256 in {
        "linux-64": "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3",
        "linux-aarch64": "9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7",
        "osx-64": "1e71054bb3ac9a076e21f7ec48acfef536f9b3f1408f371a942784bf5ef83d8a",
        "osx-arm64": "ec2a072f028e1a7cf20f3e2e74d5a8127cf5a5f27636375b5359811565f4e5be",
    }.items()
}

TOFU = Tool("tofu", "opentofu", "1.11.5", "1.11")
TERRAFORM = Tool("terraform", "terraform", "1.15.5", "1.15", TERRAFORM_RELEASES)
OLDEST_TOFU = Tool("tofu", "opentofu", "1.9.1")
OLDEST_TERRAFORM = Tool("terraform", "terraform", "1.5.7")
NODE = Tool("node", "nodejs", "22", "20")
CONFTEST = Tool("conftest", "conftest", "0.68.0")
POSTGRES = Tool("postgres", "postgresql", "18.6")

FOR_WORKFLOWS = [Tool("actionlint", "actionlint", "1.7.12", "1.7.12"), Tool("zizmor", "zizmor", "1.23.1")]

FOR_TESTS = [
    TOFU,
    TERRAFORM,
    NODE,
    CONFTEST,
    Tool("act", "act", "0.2.87"),
    Tool("mise", "mise", "2026.4.3"),
    Tool("terragrunt", "terragrunt", "1.0.6"),
    Tool("trivy", "trivy", "0.70.0"),
    *FOR_WORKFLOWS,
]

FOR_BENCH = [TOFU, CONFTEST, Tool("jq", "jq", "1.8.2")]

FOR_LINT = [
    NODE,
    *FOR_WORKFLOWS,
    Tool("cargo-deny", "cargo-deny", "0.19.0", "0.19"),
    Tool("shellcheck", "shellcheck", "0.11.0", "0.11"),
]

CARGO_FUZZ = "0.13.2"

PROVIDERS = {"aws": "6.46.0", "local": "2.9.0", "null": "3.3.0", "random": "3.9.0"}

PYTHON_FOR_TESTS = ["moto[server]==5.2.7"]
PYTHON_FOR_LINT = ["ruff==0.17.8", "mypy==2.5.0"]
CHECKOV = ["checkov==3.4.5"]

# The providers whose schemas scripts/harm_schemas.py compares the built-in rules with.
SCHEMA_PROVIDERS = {
    "aws": PROVIDERS["aws"],
    "azurerm": "4.74.0",
    "google": "7.33.0",
    "helm": "3.1.2",
    "kubernetes": "3.1.0",
}
