"""Each table of qnorm against numpy.  The tables are NAME.tsv, of frames.npy and q.h5."""
import sys

import h5py
import numpy as np
from numpy.testing import assert_allclose

import xpcs_oracle as oracle
from xpcs_files import read_table

FRAMES = np.load("frames.npy").astype(float)
BAD = [int(frame) for frame in sys.argv[2:]]
GROUP = h5py.File("q.h5")["qmap"]
STATIC = GROUP["static_roi_map"][()].ravel()
DYNAMIC = GROUP["dynamic_roi_map"][()].ravel()
SERIES = FRAMES.reshape(len(FRAMES), -1).copy()
SERIES[BAD] = np.nan


def check(name, column, wanted, tolerance=1e-6):
    assert_allclose(read_table(name + ".tsv")[column], np.ravel(wanted), tolerance, 1e-7,
                    err_msg=f"{name}: {column}")


def visibility(counts):
    return (np.nanvar(counts) - np.nanmean(counts)) / np.nanmean(counts) ** 2


def side_products():
    sbins, qbins = range(1, STATIC.max() + 1), range(1, DYNAMIC.max() + 1)
    check("iq", "intensity", [np.nanmean(SERIES[:, STATIC == s]) for s in sbins])
    check("iq", "pixels", [np.sum(STATIC == s) for s in sbins])
    check("intensity", "intensity", SERIES[:, STATIC > 0].mean(1))
    check("mean", "mean", np.where(STATIC > 0, np.nanmean(SERIES, 0), np.nan))
    check("contrast", "variance", [np.nanvar(SERIES[:, DYNAMIC == q]) for q in qbins])
    check("contrast", "pooled_contrast", [visibility(SERIES[:, DYNAMIC == q]) for q in qbins])
    check("contrast", "contrast", [np.mean([visibility(SERIES[:, STATIC == s])
                                            for s in set(STATIC[DYNAMIC == q])]) for q in qbins])

    # Segments of 64 frames start on a point of every level, so each is a run of its own.
    starts = range(0, len(FRAMES), 64)
    check("iq-segments", "intensity",
          [[np.nanmean(SERIES[t:t + 64, STATIC == s]) for s in sbins] for t in starts])
    rows = np.concatenate([oracle.multi_tau(FRAMES[t:t + 64], "q.h5", bad=np.subtract(BAD, t))
                           for t in starts])
    check("g2-segments", "g2", rows[rows[:, 1] <= 32, 2], 2e-6)


def matrix(qbin, norm):
    y, static = SERIES[:, DYNAMIC == qbin], STATIC[DYNAMIC == qbin]
    for label in set(static) if norm == "static" else ():
        y[:, static == label] /= y[:, static == label].mean(1, keepdims=True)
    means = np.full(len(y), np.nanmean(y)) if norm == "time" else y.mean(1)
    return y @ y.T / y.shape[1] / np.outer(means, means)


def along(function, c2):
    return [function(c2.diagonal(lag)) for lag in range(len(c2))]


def two_time(norm):
    matrices = [matrix(qbin, norm) for qbin in (1, 3)]
    span = len(SERIES) // 5
    check("two-time", "c2", [c2[np.triu_indices(len(c2))] for c2 in matrices], 5e-6)
    check("two-time-g2", "g2", [along(np.nanmean, c2) for c2 in matrices], 5e-6)
    check("aged-g2", "g2", [[along(np.nanmean, c2[t:t + span, t:t + span])
                             for t in range(0, 5 * span, span)] for c2 in matrices], 5e-6)
    check("four-time", "variance", [along(np.nanvar, c2) for c2 in matrices], 1e-4)
    check("four-time", "chi4", [along(np.nanvar, c2) / (np.nanmean(c2.diagonal()) - 1) ** 2
                                for c2 in matrices], 1e-4)


if sys.argv[1] == "side":
    side_products()
else:
    two_time(sys.argv[1])
