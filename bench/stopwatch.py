"""Runs a command, then adds its wall time and peak memory to stderr as a last line.

    stopwatch.py LIMIT COMMAND...

The command is killed after LIMIT seconds, unless that is 0.

Linux starts a child's peak memory at its parent's, so the harness, which holds whole data sets,
cannot be the parent of what it measures. This script is small enough to be.
"""

import os
import signal
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, float(sys.argv[1]))
    _, status, usage = os.wait4(child, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    seconds = time.perf_counter() - start
    print(f"\n{os.waitstatus_to_exitcode(status)} {seconds} {usage.ru_maxrss}", file=sys.stderr)
