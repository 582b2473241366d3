"""Labelled matrices in CSV, libsvm, NumPy and IDX files, read without kernmach's help."""

import csv
import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[Any]  # numbers if every label is one, else text


@dataclass(frozen=True)
class Table:
    x: Floats
    y: Labels


def parse_labels(words: Sequence[str]) -> Labels:
    try:
        return np.array([float(word) for word in words])
    except ValueError:
        return np.array(words)


def read(path: Path) -> Table:
    if path.suffix == ".npy":
        matrix = np.load(path)
        return Table(matrix[:, :-1].astype(np.float64), matrix[:, -1].astype(np.float64))
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        lines = file.read().splitlines()
    return _parse_libsvm(lines) if ".svm" in path.suffixes else _parse_csv(lines)


def read_idx(images: Path, labels: Path) -> Table:
    y = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    x = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    return Table(x.reshape(len(y), -1).astype(np.float64), y.astype(np.float64))


def same_width(*tables: Table) -> list[Table]:
    """Pads with zeros, since a libsvm file ends at the last feature that it uses."""
    width = max(table.x.shape[1] for table in tables)
    return [
        Table(np.pad(t.x, ((0, 0), (0, width - t.x.shape[1]))), t.y) if t.x.shape[1] < width else t
        for t in tables
    ]


def write(path: Path, table: Table) -> None:
    """Text files read back exactly. A .npy file is float32, with the target last."""
    if path.suffix == ".npy":
        np.save(path, np.column_stack([table.x, table.y]).astype(np.float32))
        return
    with path.open("w") as file:
        lines = _libsvm_lines(table) if path.suffix == ".svm" else _csv_lines(table)
        file.writelines(line + "\n" for line in lines)


def spell(value: float) -> str:
    """The shortest text that reads back as the value."""
    return repr(float(value)).removesuffix(".0")


def _parse_csv(lines: list[str]) -> Table:
    header, *rows = lines
    x = np.loadtxt(rows, delimiter=",", quotechar='"', usecols=range(1, header.count(",") + 1))
    return Table(x, parse_labels([cells[0] for cells in csv.reader(rows)]))


def _parse_libsvm(lines: list[str]) -> Table:
    rows = [np.array(line.replace(":", " ").split(), np.float64) for line in lines]
    x = np.zeros((len(rows), max(int(row[-2]) for row in rows if len(row) > 1)))
    for dense, row in zip(x, rows, strict=True):
        dense[row[1::2].astype(np.intp) - 1] = row[2::2]
    return Table(x, np.array([row[0] for row in rows]))


def _csv_lines(table: Table) -> Iterator[str]:
    yield ",".join(["label", *(f"x{j + 1}" for j in range(table.x.shape[1]))])
    for label, row in zip(table.y, table.x, strict=True):
        yield ",".join(map(spell, [label, *row.tolist()]))


def _libsvm_lines(table: Table) -> Iterator[str]:
    for label, row in zip(table.y, table.x, strict=True):
        yield " ".join([spell(label), *(f"{j + 1}:{spell(row[j])}" for j in np.flatnonzero(row))])
