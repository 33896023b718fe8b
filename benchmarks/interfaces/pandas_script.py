"""The peer of `roughstream load`: a script that computes the same final sets, and nothing else.

Usage: pandas_script.py TABLE.csv SETS.npy c|pyarrow
"""

import sys

import numpy as np
import pandas as pd

source, target, engine = sys.argv[1:]
table = pd.read_csv(source, engine=engine)
labels, classes = table.pop("class").factorize(sort=True)
shape = len(classes), len(table)
some_lower, some_upper = np.zeros(shape, bool), np.zeros(shape, bool)
all_lower, all_upper = np.ones(shape, bool), np.ones(shape, bool)
tally = np.zeros(shape, np.uint16)

for _, column in table.items():
    if column.dtype.kind == "f":
        edges = column.quantile(np.arange(1, 5) / 5, interpolation="lower")
        codes = pd.cut(column.to_numpy(), [-np.inf, *edges, np.inf], labels=False)
    else:
        codes = column.factorize()[0]
    granules = codes.max() + 1
    counts = np.bincount(labels * granules + codes, minlength=len(classes) * granules)
    counts = counts.reshape(len(classes), granules)
    total = counts.sum(axis=0)
    lower = (10 * (total - counts) <= total).take(codes, axis=1)
    upper = (10 * counts > total).take(codes, axis=1)
    some_lower |= lower
    all_lower &= lower
    some_upper |= upper
    all_upper &= upper
    tally += lower

votes = tally.sum(axis=0)
won = (5 * tally >= 4 * votes) & (votes > 0)
consensus = won, won | ~won.any(axis=0)
np.save(target, np.packbits([*consensus, some_lower, all_upper, all_lower, some_upper], axis=-1))
