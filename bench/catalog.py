"""The races and grids: which data, prepared how, and with which parameters of the rbf kernel."""

from dataclasses import dataclass
from typing import Literal

FASHION = "fashion-mnist"
EMBEDDED = {"embeddings-2": (20_000, 512, 2), "embeddings-100": (50_000, 768, 100)}  # as generated


@dataclass(frozen=True)
class Race:
    name: str
    source: str  # SOURCE.{train,test}.{csv,svm}.gz in the data folder, FASHION, or one of EMBEDDED
    format: Literal["csv", "svm", "npy"]  # what the contestants are handed
    cost: float = 1
    gamma: float = 1
    scale: Literal["none", "standard", "minmax", "pixels"] = "none"
    positive: tuple[str | int, ...] = ()  # if given, these classes against the rest
    rows: int | None = None  # if given, only the first training rows
    epsilon: float | None = None  # if given, the task is regression
    tolerance: float = 0.001
    sparse: bool = False  # the floor counts non-zeros, not features
    csr: bool = False  # the Python peers are faster on a sparse matrix than on a dense one

    @property
    def regression(self) -> bool:
        return self.epsilon is not None

    @property
    def whole_commands(self) -> bool:
        """Whether svm-train and svm-predict run too."""
        return self.format == "svm"


RACES = {
    race.name: race
    for race in (
        Race("letter-2", "letter", "csv", 10, 0.25, "standard", positive=tuple("ABCDEFGHIJKLM")),
        Race("shuttle", "shuttle", "csv", 100, 0.5, "standard", positive=("Rad.Flow",)),
        Race("ijcnn1", "ijcnn1", "svm", 32, 2),
        Race("cod-rna", "cod-rna", "csv", 8, 0.5, "standard"),
        Race("a9a", "a9a", "svm", 1, 0.05, sparse=True),
        Race("fashion-2", FASHION, "csv", 10, 0.01, "pixels", (0, 2, 4, 6, 8), rows=20_000),
        Race("letter", "letter", "svm", 16, 4, "minmax"),
        Race("usps", "usps", "svm", 10, 1 / 128),
        Race("reuters", "reuters-moneyfx", "svm", 10, 1, sparse=True, csr=True),
        Race("cadata", "cadata", "svm", 500_000, 0.25, "standard", epsilon=10_000, tolerance=100),
    )
}

LARGE = Race("fashion", FASHION, "npy", 10, 0.01, "pixels")

NEIGHBOURS = Race("fashion-knn", FASHION, "npy", gamma=0.01, scale="pixels", rows=20_000)

WIDE = {name: Race(name, name, "npy", 10, 1) for name in EMBEDDED}

BY_NAME = {**RACES, **WIDE, LARGE.name: LARGE}


@dataclass(frozen=True)
class Powers:
    """`count` powers of two, with evenly spaced exponents. It prints as --grid takes it."""

    low: int
    high: int
    count: int

    @property
    def values(self) -> list[float]:
        step = (self.high - self.low) / (self.count - 1)
        return [2.0 ** (self.low + k * step) for k in range(self.count)]

    def __str__(self) -> str:
        return f"2^{self.low}:2^{self.high}:{self.count}"


COSTS, GAMMAS, FOLDS = Powers(-5, 15, 11), Powers(-15, 3, 10), 5  # libsvm's grid
LAMBDAS = Powers(-13, 7, 40)
COMPONENTS = 4
CLUSTERS = 10


@dataclass(frozen=True)
class Ridge:
    """Kernel ridge regression with the rbf kernel, on data that is already scaled."""

    gamma: float
    penalty: float
    extra: tuple[str, ...] = ()

    @property
    def flags(self) -> list[str]:
        kernel = ["--kernel", f"rbf({self.gamma})", "--lambda", str(self.penalty)]
        return ["--method", "krr", "--scale", "none", *kernel, *self.extra]


LANDMARKS = 2000
RIDGE = Ridge(0.25, 0.1)
NYSTROM = Ridge(0.0625, 0.01, ("--nystrom", str(LANDMARKS), "--memory", "512M"))
