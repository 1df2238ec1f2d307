#!/usr/bin/env python3
"""usage: tools.py demo|test|lint|bench

Installs what that script needs. Prints the engine's path for `demo`, else the tools folder.
"""

import sys

from toolbox import install, sets


def main() -> None:
    jobs = {"demo": sets.demo_engine, "test": sets.for_tests, "lint": sets.for_lint, "bench": sets.for_bench}
    if len(sys.argv) != 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    try:
        print(jobs[sys.argv[1]]())
    except install.MissingToolError as error:
        sys.exit(f"error: {error}. Check the network, or put that program on PATH.")


if __name__ == "__main__":
    main()
