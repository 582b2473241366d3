"""Raw CSV tables, with text and gaps, that name their target column `target` or `class`."""

import csv
import gzip
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from bench import formats, inputs
from bench.errors import AbsentError, FailedError
from bench.formats import Floats, Labels, parse_labels, spell
from bench.score import score

VALUES, CLASSES = "target", "class"
COD_RNA_TEST_ROWS = 30_000


@dataclass(frozen=True)
class Task:
    name: str
    train: Path
    test: Path
    column: str  # VALUES or CLASSES
    rows: int  # in the training file
    truth: Labels  # of the test file

    @property
    def regression(self) -> bool:
        return self.column == VALUES

    def loss(self, predicted: Labels) -> float:
        """RMSE, or the share of test rows that are wrong."""
        value = score(predicted, self.truth, self.regression).value
        return value if self.regression else 1 - value / 100

    def ratio(self, loss: float, reference: float) -> float:
        """No error counts as half a row, so that a perfect score has a ratio and a logarithm."""
        least = float(np.finfo(np.float32).tiny) if self.regression else 0.5 / len(self.truth)
        return max(loss, least) / max(reference, least)


def names(folder: Path) -> list[str]:
    ending = ".train.csv.gz"
    return sorted(path.name.removesuffix(ending) for path in folder.glob(f"*{ending}"))


def find(folder: Path, name: str) -> Task:
    files = inputs.raw(folder, name)
    return load(name, files.train, files.test)


def load(name: str, train: Path, test: Path) -> Task:
    column, labels = _target(train)
    return Task(name, train, test, column, len(labels), _target(test)[1])


def predictions(path: Path) -> Labels:
    return parse_labels([cells[0] for cells in _records(path)])


def probabilities(path: Path) -> tuple[Labels, Floats]:
    """The classes, and a column for each, from the output of `kpredict --probability`."""
    prefix = "probability_"
    header, *records = _records(path)
    columns = [j for j, name in enumerate(header) if name.startswith(prefix)]
    classes = parse_labels([header[j].removeprefix(prefix) for j in columns])
    return classes, np.array([[cells[j] for j in columns] for cells in records], np.float64)


def cod_rna(data: Path, work: Path, rows: int) -> Task:
    """Both files without repeated rows, shuffled. The first rows train, and the last ones test."""
    files = inputs.raw(data, "cod-rna")
    parts = formats.same_width(formats.read(files.train), formats.read(files.test))
    pool = np.unique(np.vstack([np.column_stack([part.x, part.y]) for part in parts]), axis=0)
    if len(pool) < rows + COD_RNA_TEST_ROWS:
        raise AbsentError(f"cod-rna has only {len(pool):,} distinct rows")
    pool = np.random.default_rng(0).permutation(pool)
    name = f"cod-rna-{rows}"
    train, test = (work / f"{name}.{part}.csv" for part in ("train", "test"))
    _write_classes(train, pool[:rows])
    _write_classes(test, pool[-COD_RNA_TEST_ROWS:])
    return load(name, train, test)


def encoded(path: Path, rows: int) -> formats.Table:
    """The first rows of a table of classes, as numbers: text is one-hot, the rest standardised."""
    header, *records = islice(_records(path), rows + 1)
    columns = dict(zip(header, zip(*records, strict=True), strict=True))
    y = np.unique(columns.pop(CLASSES), return_inverse=True)[1] + 1
    return formats.Table(np.column_stack([_features(cells) for cells in columns.values()]), y)


def _features(cells: Sequence[str]) -> Floats:
    """A gap is the mean of a numeric column, and a category of a text one."""
    x = parse_labels([cell or "nan" for cell in cells])
    if x.dtype.kind == "U":
        return np.array(x[:, None] == np.unique(x), np.float64)
    return np.array(np.nan_to_num((x - np.nanmean(x)) / (np.nanstd(x) or 1)).round(6))


def _write_classes(path: Path, rows: Floats) -> None:
    header = [*(f"x{j}" for j in range(1, rows.shape[1])), CLASSES]
    cells: Iterable[list[str]] = (
        [*map(spell, row[:-1]), "yes" if row[-1] > 0 else "no"] for row in rows
    )
    with path.open("w") as file:
        file.write(",".join(header) + "\n")
        file.writelines(",".join(row) + "\n" for row in cells)


def _target(path: Path) -> tuple[str, Labels]:
    records = _records(path)
    header = next(records, [])
    found = [j for j, name in enumerate(header) if name in (VALUES, CLASSES)]
    if not found:
        raise FailedError(f"{path} has no column named {VALUES} or {CLASSES}")
    return header[found[-1]], parse_labels([cells[found[-1]] for cells in records])


def _records(path: Path) -> Iterator[list[str]]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        yield from filter(None, csv.reader(file))
