"""Runs a command, then adds its wall time and peak memory to stderr as a last line.

Linux starts a child's peak memory at its parent's, so the harness, which holds whole data sets,
cannot be the parent of what it measures. This script is small enough to be.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    seconds = time.perf_counter() - start
    print(f"\n{os.waitstatus_to_exitcode(status)} {seconds} {usage.ru_maxrss}", file=sys.stderr)
