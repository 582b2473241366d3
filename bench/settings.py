"""What the command line asked for."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    bin: Path
    baseline: Path | None
    data: Path
    work: Path
    races: tuple[str, ...]
    tables: tuple[str, ...]  # empty for all
    repeat: int
    reuse_peers: bool
    verbose: bool
