"""`check` on plans of several shapes, each at one size and at ten times that."""

from .measure import Bench, Program, table

CASES = (
    ("mixed", 1_000, "mixed entries"),
    ("renames", 1_000, "rename candidates"),
    ("secrets", 1_000, "distinct secrets"),
    ("list", 10_000, "elements in one list"),
    ("text", 10_000, "lines in one string"),
)


def run(bench: Bench) -> None:
    rows = []
    for shape, size, name in CASES:
        plans = [str(bench.plan(shape, count)) for count in (size, 10 * size)]
        checks = [Program([bench.plangate, "check", plan, "--format", "markdown"], (0, 3)) for plan in plans]
        small, large = bench.measure(checks)
        cpu = [f"{small.cpu:.3f} → {large.cpu:.3f}", f"{large.cpu / small.cpu:.1f}"]
        memory = [f"{small.mebibytes:.0f} → {large.mebibytes:.0f}", f"{large.mebibytes / small.mebibytes:.1f}"]
        rows.append([f"{size:,} → {10 * size:,} {name}", *cpu, *memory])
    [idle] = bench.measure([Program(["true"])])
    rows.append(["`true`, the least that can be measured", f"{idle.cpu:.3f}", "", f"{idle.mebibytes:.0f}", ""])
    table("Ten times the input", ["plan", "CPU s", "times", "peak MiB", "times"], rows)
