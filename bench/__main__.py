"""The command line."""

import argparse
import sys
from pathlib import Path

from bench import baseline, floor, machine, timing
from bench.catalog import RACES
from bench.context import Context
from bench.errors import FailedError
from bench.sections import SECTIONS
from bench.settings import Settings


def parse_arguments() -> tuple[Settings, list[str]]:
    """The settings, and the sections to run, or with a baseline the jobs."""
    names = (
        f"sections: {', '.join(SECTIONS)}; races: {', '.join(RACES)}; with --baseline, the races "
        f"and {', '.join(job for job in baseline.JOBS if job not in RACES)}"
    )
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Race kernmach against libsvm, scikit-learn and oneDAL, and check its answers.",
        epilog=names,
    )
    add = parser.add_argument
    add("data", nargs="?", type=Path, default="data", metavar="DATA_DIR", help="default: data")
    add("--bin", type=Path, required=True, metavar="DIR", help="holds the tools")
    add("--work", type=Path, default="build/bench", metavar="DIR", help="default: build/bench")
    add("--baseline", type=Path, metavar="DIR", help="race another build's tools, and no peer")
    add("--only", metavar="NAME,...", help="sections, races or jobs to run")
    add("--tables", metavar="NAME,...", help="of the sections on tables (default: all)")
    add("--repeat", type=int, default=5, metavar="N", help="take the best of N runs (default: 5)")
    add("--reuse-peers", action="store_true", help="use the peers' saved results, for tuning")
    add("--verbose", action="store_true", help="print each of kernmach's commands")
    args = parser.parse_args()

    parts = list(baseline.JOBS if args.baseline else SECTIONS)
    only = set(args.only.split(",") if args.only else parts)
    if unknown := only - {*parts, *RACES, "races"}:
        parser.error(f"--only: nothing is named {min(unknown)!r} ({names})")
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    if not args.data.is_dir():
        parser.error(f"{args.data} is not a folder")

    races = tuple(name for name in RACES if name in only) or tuple(RACES)
    if only & set(RACES) and "python" not in only:
        only.add("races")
    if "races" in only:
        only.update(races)
    settings = Settings(
        bin=args.bin.absolute(),  # a bare name would be looked up on PATH
        baseline=args.baseline.absolute() if args.baseline else None,
        data=args.data,
        work=args.work,
        races=races,
        tables=tuple(args.tables.split(",")) if args.tables else (),
        repeat=args.repeat,
        reuse_peers=args.reuse_peers,
        verbose=args.verbose,
    )
    return settings, [name for name in parts if name in only]


def introduce(context: Context) -> None:
    facts = [
        f"Machine: {machine.description()}; sgemm {floor.gemm_flops() / 1e9:.0f} GFLOP/s",
        f"kernmach: {context.kernmach.version()}",
        *(
            f"{peer}: {version or 'not installed, so skipped'}"
            for peer, version in context.peers.versions.items()
        ),
        f"kernmach's times are the best of {context.settings.repeat}, or of as many runs as start "
        f"within {timing.PATIENCE_SECONDS:g} s; a peer then gets as many runs",
    ]
    if context.settings.reuse_peers:
        facts.append("**Not for publication: the peers' results may come from an earlier run**")
    context.report.text("# kernmach benchmark")
    context.report.bullets(facts)


def main() -> int:
    settings, parts = parse_arguments()
    context = Context(settings)
    settings.work.mkdir(parents=True, exist_ok=True)
    try:
        if settings.baseline:
            baseline.run(context, settings.baseline, parts)
        else:
            introduce(context)
            for name in parts:
                SECTIONS[name](context)
    except FailedError as error:
        sys.exit(f"bench: {error}")
    for fault in context.report.faults:
        print(f"bench: {fault}", file=sys.stderr)
    return 1 if context.report.faults else 0


if __name__ == "__main__":
    sys.exit(main())
