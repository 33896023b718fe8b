"""The same update in other libraries, each at its best.

A peer is given columns in its own format. It holds an object's classes as the bits of one
integer, folds in NumPy, and builds neither a delta nor measures.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
BETA = Fraction("0.3")
THETA = Fraction("0.8")
CONSENSUS = f"consensus:{float(THETA)}"


class Peer(ABC):
    """`sets` holds the optimistic lower and upper sets, then the pessimistic, then consensus."""

    def __init__(self, labels: Array, classes: int, consensus: bool) -> None:
        self.labels, self.classes = labels.astype(np.uint8), classes
        self.bit_of = (1 << np.arange(classes)).astype(np.min_scalar_type(2**classes - 1))
        self.tally = np.zeros((classes, len(labels)), np.uint16) if consensus else None
        self.sets: list[Array] = []

    @staticmethod
    def own_format(table: pa.Table) -> Any:
        return table

    @abstractmethod
    def votes(self, columns: Any, bins: int | None) -> tuple[Array, Array]:
        """Each object's lower and upper votes."""

    def add(self, columns: Any, bins: int | None) -> None:
        lower, upper = self.votes(columns, bins)
        if self.sets:
            self.sets[0] |= lower
            self.sets[1] &= upper
            self.sets[2] &= lower
            self.sets[3] |= upper
        else:
            self.sets = [lower.copy(), upper.copy(), lower.copy(), upper.copy()]
        if self.tally is not None:
            bits = self.bit_of[:, None]
            self.tally += lower == bits
            total = self.tally.sum(axis=0, dtype=np.uint16)
            needed = np.maximum(total * THETA.numerator, 1)
            won = ((self.tally * THETA.denominator >= needed) * bits).sum(axis=0, dtype=bits.dtype)
            self.sets[4:] = won, won | (won == 0) * self.bit_of.sum(dtype=bits.dtype)

    def flags(self) -> Array:
        """By set, class and object."""
        return np.array([sets & self.bit_of[:, None] != 0 for sets in self.sets])

    def count(self, codes: Array) -> Array:
        granules = int(codes.max()) + 1
        slots = codes.astype(np.min_scalar_type(granules * self.classes))
        slots *= self.classes
        slots += self.labels
        return np.bincount(slots, minlength=granules * self.classes).reshape(granules, -1)

    def spread(self, counts: Array, codes: Array) -> tuple[Array, Array]:
        lower, upper = (side @ self.bit_of for side in vote(counts, counts.sum(axis=1)[:, None]))
        if self.classes > 32:
            return lower.take(codes), upper.take(codes)
        # One look-up fetches both sides.
        half, wide = 8 * lower.itemsize, np.dtype(f"u{2 * lower.itemsize}")
        both = (upper.astype(wide) << half | lower).take(codes)
        return both.astype(lower.dtype), (both >> half).astype(lower.dtype)


def vote(members: Any, total: Any) -> tuple[Any, Any]:
    allowed = total * BETA.numerator
    return (total - members) * BETA.denominator <= allowed, members * BETA.denominator > allowed


def edge_ranks(objects: int, bins: int) -> Array:
    return np.arange(1, bins) * (objects - 1) // bins


class NumPy(Peer):
    @staticmethod
    def own_format(table: pa.Table) -> Any:
        arrays = [column.to_numpy() for column in table.columns]
        return [array.astype(bytes) if array.dtype == object else array for array in arrays]

    def votes(self, columns: Sequence[Array], bins: int | None) -> tuple[Array, Array]:
        codes = self.code(columns, bins)
        return self.spread(self.count(codes), codes)

    def code(self, columns: Sequence[Array], bins: int | None) -> Array:
        first = columns[0]
        if bins:
            edges = np.sort(first)[edge_ranks(len(first), bins)]
            above = [(first > edge).view(np.uint8) for edge in edges]
            return np.asarray(reduce(np.add, above))
        if first.dtype.kind == "S":
            return np.searchsorted(np.unique(first), first)
        joint = first
        for column in columns[1:]:
            width = int(column.max()) + 1
            narrow = np.min_scalar_type((int(joint.max()) + 1) * width)
            joint = joint.astype(narrow) * width + column.astype(narrow)
        return joint


class NumPyFlags(NumPy):
    """The usual way: bincount, take, and a fold of one array of booleans for each class."""

    def votes(self, columns: Sequence[Array], bins: int | None) -> tuple[Array, Array]:
        codes = self.code(columns, bins)
        counts = np.ascontiguousarray(self.count(codes).T)
        lower, upper = vote(counts, counts.sum(axis=0))
        return lower.take(codes, axis=1), upper.take(codes, axis=1)

    def flags(self) -> Array:
        return np.array(self.sets)


class Pandas(Peer):
    @staticmethod
    def own_format(table: pa.Table) -> Any:
        return table.to_pandas()

    def votes(self, columns: Any, bins: int | None) -> tuple[Array, Array]:
        first = columns.iloc[:, 0]
        if bins:
            edges = first.quantile(np.arange(1, bins) / bins, interpolation="lower")
            codes = pd.cut(first.to_numpy(), [-np.inf, *edges, np.inf], labels=False)
        elif columns.shape[1] == 1:
            codes = first.factorize()[0]
        else:
            codes = columns.groupby(list(columns), sort=False).ngroup().to_numpy()
        return self.spread(self.count(codes), codes)


class Polars(Peer):
    @staticmethod
    def own_format(table: pa.Table) -> Any:
        return pl.from_arrow(table)

    def votes(self, columns: Any, bins: int | None) -> tuple[Array, Array]:
        keys, first = columns.columns, columns.to_series()
        if bins:
            edges = first.sort().gather(edge_ranks(len(first), bins))
            above = ((pl.first() > edge).cast(pl.UInt8) for edge in edges)
            columns = columns.select(pl.sum_horizontal(above).alias(keys[0]))
        elif first.dtype == pl.String:
            columns = columns.select(pl.first().cast(pl.Categorical).to_physical())
        rows = columns.with_columns(bit=pl.Series(self.bit_of.take(self.labels))).lazy()
        lower, upper = vote(pl.col("len").cast(pl.Int64), pl.col("len").sum().cast(pl.Int64))
        bit = pl.col("bit")
        verdicts = (rows.group_by(*keys, bit).len().group_by(keys)).agg(
            lower=bit.filter(lower).bitwise_or(), upper=bit.filter(upper).bitwise_or()
        )
        joined = rows.join(verdicts.fill_null(0), keys, "left", maintain_order="left")
        votes = joined.select("lower", "upper").collect()
        return votes["lower"].to_numpy(), votes["upper"].to_numpy()


class DuckDB(Peer):
    def __init__(self, labels: Array, classes: int, consensus: bool) -> None:
        super().__init__(labels, classes, consensus)
        self.database = duckdb.connect()
        self.known = {"class_bit": self.bit_of.take(labels), "place": np.arange(len(labels))}

    def votes(self, columns: pa.Table, bins: int | None) -> tuple[Array, Array]:
        keys = source = ", ".join(columns.column_names)
        for name, values in self.known.items():
            columns = columns.append_column(name, pa.array(values))
        self.database.register("input", columns)
        if bins:
            shares = (np.arange(1, bins) / bins).tolist()
            query = f"SELECT quantile_disc({keys}, {shares}) FROM input"
            [(edges,)] = self.database.sql(query).fetchall()
            source = " + ".join(f"({keys} > '{edge}'::DOUBLE)::INT" for edge in edges) + " AS bin"
            keys = "bin"
        allowed, scale = f"total * {BETA.numerator}", BETA.denominator
        votes = self.database.sql(f"""
            WITH objects AS NOT MATERIALIZED (SELECT {source}, class_bit, place FROM input),
            counts AS (
                SELECT {keys}, class_bit, count(*) AS n, sum(n) OVER (PARTITION BY {keys}) AS total
                FROM objects GROUP BY {keys}, class_bit),
            verdicts AS (
                SELECT {keys},
                    bit_or(if((total - n) * {scale} <= {allowed}, class_bit, 0)) AS lower,
                    bit_or(if(n * {scale} > {allowed}, class_bit, 0)) AS upper
                FROM counts GROUP BY {keys})
            SELECT place, lower, upper FROM objects JOIN verdicts USING ({keys})
        """).fetchnumpy()
        # A join keeps no order, and putting rows in place is quicker than ORDER BY.
        lower, upper = np.empty((2, len(self.labels)), self.bit_of.dtype)
        lower[votes["place"]], upper[votes["place"]] = votes["lower"], votes["upper"]
        return lower, upper


PEERS: dict[str, type[Peer]] = {
    "NumPy": NumPy,
    "NumPy, flags": NumPyFlags,
    "pandas": Pandas,
    "Polars": Polars,
    "DuckDB": DuckDB,
}
