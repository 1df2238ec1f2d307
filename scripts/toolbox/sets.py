"""The tools of each script, laid out in the tools folder where the script and the tests expect them."""

from pathlib import Path

from . import catalog, install

REPOSITORY = Path(__file__).resolve().parents[2]


def demo_engine() -> Path:
    for oldest in (catalog.OLDEST_TOFU, catalog.OLDEST_TERRAFORM):
        if found := install.on_path(oldest.program, oldest.version):
            return found
    return install.get(catalog.TOFU if install.conda_on_path() else catalog.TERRAFORM)


def providers() -> Path:
    """A CLI configuration that finds the providers on disk, for both engines."""
    mirror = install.folder() / "providers"
    for name, version in catalog.PROVIDERS.items():
        plugins = install.from_conda(f"terraform-provider-{name}", version) / "plugins"
        # The engines follow a link only at the last level, HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
        for build in plugins.glob("*/*/*/*/*"):
            for registry in ("registry.terraform.io", "registry.opentofu.org"):
                install.link(mirror.joinpath(registry, *build.parts[-4:]), build)
    configuration = install.folder() / "engines.tfrc"
    configuration.write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n')
    return configuration


def link_programs(tools: list[catalog.Tool]) -> None:
    for tool in tools:
        install.link(install.folder() / "bin" / tool.program, install.get(tool))


def link_node_modules() -> None:
    modules = install.from_npm(REPOSITORY / "tests" / "act", install.get(catalog.NODE))
    install.link(install.folder() / "node_modules", modules)


def link_moto() -> None:
    moto = install.from_pypi("moto", catalog.PYTHON_FOR_TESTS)
    install.link(install.folder() / "bin" / "moto_server", moto / "moto_server")


def link_azurite() -> None:
    modules = install.from_npm(REPOSITORY / "tests" / "azurite", install.get(catalog.NODE))
    install.link(install.folder() / "azurite", modules / "azurite")


def link_postgres() -> None:
    """The tests need the server's whole prefix, which also has `initdb` and `openssl`."""
    install.link(install.folder() / "postgres", install.get(catalog.POSTGRES).parents[1])


def for_tests() -> Path:
    link_programs(catalog.FOR_TESTS)
    for oldest in (catalog.OLDEST_TOFU, catalog.OLDEST_TERRAFORM):
        install.link(install.folder() / "oldest" / oldest.program, install.get(oldest))
    providers()
    link_moto()
    link_azurite()
    link_postgres()
    link_node_modules()
    return install.folder()


def for_bench() -> Path:
    link_programs(catalog.FOR_BENCH)
    providers()
    link_moto()
    return install.folder()


def cargo_fuzz() -> Path:
    return install.from_crates("cargo-fuzz", catalog.CARGO_FUZZ)


def for_lint() -> Path:
    link_programs(catalog.FOR_LINT)
    linters = install.from_pypi("linters", catalog.PYTHON_FOR_LINT)
    for program in ("ruff", "mypy"):
        install.link(install.folder() / "bin" / program, linters / program)
    link_node_modules()
    return install.folder()
