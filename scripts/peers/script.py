"""What a user's script does before its first fit: `python script.py LIBRARY FILE.csv`."""

import sys
from importlib import import_module

import numpy as np
import pandas as pd


def encode(frame: pd.DataFrame) -> np.ndarray:
    """Levels as indicators, and gaps as column means."""
    X = np.ascontiguousarray(pd.get_dummies(frame, dtype=float), float)
    gaps = np.isnan(X)
    return np.where(gaps, np.nanmean(X, axis=0), X) if gaps.any() else X


if __name__ == "__main__":
    import_module(sys.argv[1])
    table = pd.read_csv(sys.argv[2])
    X, y = encode(table.iloc[:, :-1]), pd.factorize(table.iloc[:, -1])[0]
