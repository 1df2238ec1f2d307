"""usage: python -I -S launcher.py PROGRAM [ARGUMENT...]

Prints the program's exit code, CPU seconds, wall seconds and peak MiB. A child's peak memory starts at its
parent's, so this parent imports next to nothing, and forks: a spawned child would count its shared pages too.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    child = os.fork()
    if child == 0:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.execv(sys.argv[1], sys.argv[1:])
    _, status, usage = os.wait4(child, 0)
    wall = time.perf_counter() - start
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, wall, mebibytes)
