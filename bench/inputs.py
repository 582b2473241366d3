"""Turns raw data into the scaled, unzipped files that every contestant of a race reads."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import embeddings, formats
from bench.catalog import EMBEDDED, FASHION, Race
from bench.errors import AbsentError
from bench.formats import Floats, Labels, Table

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")


@dataclass(frozen=True)
class Inputs:
    train: Path
    test: Path


def raw(data: Path, source: str) -> Inputs:
    for suffix in ("csv.gz", "svm.gz"):
        files = Inputs(data / f"{source}.train.{suffix}", data / f"{source}.test.{suffix}")
        if files.train.exists() and files.test.exists():
            return files
    raise AbsentError(f"the {source} data is not in {data}")


def prepare(race: Race, data: Path, work: Path) -> Inputs:
    """Writes the race's files, unless those in the work folder came from the same recipe."""
    files = Inputs(*(work / f"{race.name}.{part}.{race.format}" for part in ("train", "test")))
    stamp, wanted = work / f"{race.name}.recipe", recipe(race, data)
    if all(p.exists() for p in (files.train, files.test, stamp)) and stamp.read_text() == wanted:
        return files

    stamp.unlink(missing_ok=True)  # an interrupted write must not pass for a finished one
    train, test = _read_source(race, data)
    train = Table(train.x[: race.rows], train.y[: race.rows])
    for path, table in ((files.train, train), (files.test, test)):
        formats.write(path, Table(_scaled(race, table.x, train.x), _coded(race, table.y, train.y)))
    stamp.write_text(wanted)
    return files


def recipe(race: Race, data: Path) -> str:
    """Changes whenever the race or its raw data does."""
    return f"{race} {[zlib.crc32(path.read_bytes()) for path in _source_files(race, data)]}"


def _source_files(race: Race, data: Path) -> list[Path]:
    if race.source in EMBEDDED:
        return [Path(embeddings.__file__)]
    if race.source != FASHION:
        files = raw(data, race.source)
        return [files.train, files.test]
    for folder in (data / FASHION, DEBIAN_FASHION):
        paths = [
            folder / f"{part}-{kind}-ubyte.gz"
            for part in ("train", "t10k")
            for kind in ("images-idx3", "labels-idx1")
        ]
        if all(path.exists() for path in paths):
            return paths
    raise AbsentError("Fashion-MNIST is not installed (Debian: dataset-fashion-mnist)")


def _read_source(race: Race, data: Path) -> list[Table]:
    if race.source in EMBEDDED:
        rows, features, classes = EMBEDDED[race.source]
        return [
            embeddings.draw(rows, features, classes),
            embeddings.draw(rows // 10, features, classes, part=1),
        ]
    paths = _source_files(race, data)
    if race.source == FASHION:
        return [formats.read_idx(*paths[:2]), formats.read_idx(*paths[2:])]
    return formats.same_width(*map(formats.read, paths))


def _scaled(race: Race, x: Floats, train: Floats) -> Floats:
    match race.scale:
        case "none":
            return x
        case "standard":
            centre, spread = train.mean(axis=0), train.std(axis=0)
        case "minmax":
            spread = np.ptp(train, axis=0) / 2
            centre = train.min(axis=0) + spread
        case "pixels":
            centre, spread = np.zeros(1), np.full(1, 255.0)
    # Six places keep the text about as short as svm-scale's: reading is part of a whole command.
    scaled: Floats = np.round((x - centre) / np.where(spread > 0, spread, 1), 6)
    return scaled


def _coded(race: Race, y: Labels, train: Labels) -> Labels:
    """libsvm takes only numbers as labels."""
    if race.positive:
        return np.where(np.isin(y, race.positive), 1, -1)
    if y.dtype.kind == "U":
        return np.searchsorted(np.unique(train), y) + 1
    return y
