"""Rewrites the performance page from a report on the standard input, and keeps its GPU section.

python -m bench.page PAGE COMMIT COMMAND < REPORT
"""

import re
import sys
from pathlib import Path

GPU_HEADING = "## A GPU"
AIMS = {"target", "verdict"}  # columns that belong to the benchmark, and not to the manual


def _without_aims(table: re.Match[str]) -> str:
    heading, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines()
    )
    kept = [k for k, name in enumerate(heading) if name not in AIMS]
    lines = ["| " + " | ".join(row[k] for k in kept) + " |\n" for row in (heading, *rows)]
    return lines[0] + "|---" * len(kept) + "|\n" + "".join(lines[1:])


def page(report: str, commit: str, command: str, old: str) -> str:
    body = re.sub(r"(^\|.*\n)+", _without_aims, report.partition("\n")[2], flags=re.MULTILINE)
    return (
        f"# Performance\n\nFrom `{command}`, at commit {commit}. Times are seconds, and move "
        "by up to a third between runs.\n[bench/README.md](../bench/README.md) has the method, "
        f"and the other sections.\n{body}{old[old.index(GPU_HEADING) :]}"
    )


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(page(sys.stdin.read(), sys.argv[2], sys.argv[3], path.read_text()))
