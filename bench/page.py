"""Rewrites the performance page from a report on the standard input, and keeps its GPU section.

python -m bench.page PAGE COMMIT COMMAND < REPORT
"""

import re
import sys
from pathlib import Path

GPU_HEADING = "## A GPU"
# What belongs to the benchmark, and not to the manual: columns, words in cells, and lines.
AIMS = {"target", "verdict"}
DETAILS = {"races", "sets", "tolerance", "model, MB", "support vectors", "share of floor"}
DETAILS |= {"kfit's loss", "its seconds", "seconds", "objective", "peer's objective", "kfit, GB"}
DETAILS |= {"MB", "peer's MB"}
VERDICT = r" (met|\*\*short\*\*)(?= +\|)"
CHECKS = r"its (test score|best|classes|objective)|`seconds.fit`, \S+, over|tables measured"
ASIDES = rf"^(The floor is|- (pyarrow|PyTorch)|\| ({CHECKS})).*\n| Memory is the peak .*?\.(?= |$)"
WORST_OF_SWEEP = 5


def _for_the_manual(table: re.Match[str]) -> str:
    heading, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines()
    )
    kept = [k for k, name in enumerate(heading) if name not in AIMS | DETAILS]
    rows = rows[:WORST_OF_SWEEP] if heading[0] == "method" else rows
    lines = ["| " + " | ".join(row[k] for k in kept) + " |\n" for row in (heading, *rows)]
    return lines[0] + "|---" * len(kept) + "|\n" + "".join(lines[1:])


def page(report: str, commit: str, command: str, old: str) -> str:
    body = re.sub(f"{VERDICT}|{ASIDES}", "", report.partition("\n")[2], flags=re.MULTILINE)
    body = re.sub(r"(^\|.*\n)+", _for_the_manual, body, flags=re.MULTILINE)
    body = body.replace("\n\n\n", "\n\n")
    body = re.sub(r"(?<=[` ])/\S*/", "", body)  # the folders in a command that failed
    return (
        f"# Performance\n\nFrom `{command}`, at commit {commit}. Times are seconds, and move "
        "by up to a third between runs.\n[bench/README.md](../bench/README.md) has the method, "
        f"and the other sections.\n{body}{old[old.index(GPU_HEADING) :]}"
    )


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(page(sys.stdin.read(), sys.argv[2], sys.argv[3], path.read_text()))
