"""The formulas of XPCS in plain numpy, as the answers that the tools are held to."""
import h5py
import numpy as np

from xpcs_files import read_table


def q_and_phi(shape, x, y, distance, pixel, energy):
    row, col = np.indices(shape)
    angle = np.arctan(pixel * np.hypot(row - y, col - x) / distance)
    return (4 * np.pi * energy / 12.39841984 * np.sin(angle / 2),
            -np.degrees(np.arctan2(row - y, col - x)))


def pixel_places(group):
    """The q and phi of each pixel, from a q-map's own geometry."""
    names = "beam_center_x", "beam_center_y", "detector_distance", "pixel_size", "energy"
    return q_and_phi(group["mask"].shape, *(group[name][()] for name in names))


def grid_cells(group, kind):
    """Each pixel's cell in the grid of q and phi, or -1."""
    return np.r_[-1, group[kind + "_index_mapping"][()].astype(int)][group[kind + "_roi_map"][()]]


def pixel_means(frames, dpl, bad):
    """Yield the delay, the pairs of frames, and each pixel's G2, IP and IF over its good frames."""
    series, share, level = frames.reshape(len(frames), -1).astype(float), 1.0 * ~bad, 0
    while len(series) > 1:
        for k in range(1 if level == 0 else dpl + 1, min(2 * dpl + 1, len(series))):
            weights, past, future = share[:-k] * share[k:], series[:-k], series[k:]
            with np.errstate(invalid="ignore"):
                means = [weights @ x / weights.sum() for x in (past * future, past, future)]
            yield (k << level, weights.sum() * 4 ** level, *means)
        even = len(series) // 2 * 2
        sums, share = series * share[:, None], share[:even:2] + share[1:even:2]
        series = (sums[:even:2] + sums[1:even:2]) / np.where(share > 0, share, 1)[:, None]
        share, level = share / 2, level + 1


def deviations(products, past, future, strips):
    """How far each of the 32 strips of a static bin moves its g2."""
    norm = past.mean() * future.mean()
    factors = past / past.mean() + future / future.mean() - 1
    pull = (products - products.mean() * factors) / norm
    share = np.bincount(strips, minlength=32) / len(strips)
    hidden = np.where(share < 1, 1 - share, np.inf)
    return np.bincount(strips, pull, 32) / len(strips) / np.sqrt(hidden)


def normalise(products, past, future, static, strips, pairs):
    """For one dynamic bin: g2, the error of APS files, two variances of counting, 32 deviations."""
    lit = [s for s in (static == label for label in np.unique(static))
           if past[s].mean() * future[s].mean() > 0]
    if not lit:
        return np.full(36, np.nan)
    ratios = [products[s].mean() / (past[s].mean() * future[s].mean()) for s in lit]
    moves = sum(deviations(products[s], past[s], future[s], strips[s]) for s in lit) / len(lit)
    chances = np.array([1 / (pairs * s.sum() * past[s].mean() * future[s].mean()) for s in lit])
    own = np.divide(products, past * future, np.zeros_like(past), where=past * future > 0)
    return np.r_[np.mean(ratios), own.std() / np.sqrt(own.size),
                 np.r_[chances @ ratios, chances.sum()] / len(lit) ** 2, moves]


def standard_errors(seen, chance, moves):
    """Of all lags of one dynamic bin."""
    def variance(window):
        sums = sum(np.roll(moves, i, 1) for i in range(window))
        return (sums ** 2).sum(1) * 31 / (window * (32 - window))

    def grows(window):
        some = variance(window) > 0
        return some.any() and np.mean(variance(2 * window)[some] / variance(window)[some]) > 1.15

    measured = variance(1 if not grows(1) else 4 if not grows(2) else 8)
    return np.sqrt(np.maximum(measured - seen, 0) + (seen + 8 * chance ** 2) / (1 + 8 * chance))


def multi_tau(frames, qmap, dpl=4, bad=(), use=True, photons=1):
    """Rows of (qbin, lag, g2, g2_err, the pixel error).  `use` is a further mask.

    A value of 1 stands for so many `photons`; give np.inf for values that are not counts.
    """
    group = h5py.File(qmap)["qmap"]
    static = group["static_roi_map"][()].ravel()
    dynamic = (group["dynamic_roi_map"][()] * group["mask"][()]).ravel() * (static > 0)
    strips, groups = np.zeros(len(static), int), dynamic.astype(int) << 32 | static
    for members in (groups == label for label in np.unique(groups)):
        strips[members] = np.arange(members.sum()) * 32 // members.sum()
    dynamic = dynamic * np.ravel(use)
    rows = []
    for lag, pairs, *means in pixel_means(frames, dpl, np.isin(np.arange(len(frames)), bad)):
        for qbin in range(1, len(group["dynamic_index_mapping"]) + 1):
            own = dynamic == qbin
            rows.append((qbin, lag, *normalise(*(mean[own] for mean in means), static[own],
                                               strips[own], pairs * photons ** 2)))
    rows = np.array(sorted(rows))
    errors = [standard_errors(own[:, 4], own[:, 5], own[:, 6:])
              for own in np.split(rows, len(group["dynamic_index_mapping"]))]
    return np.column_stack([rows[:, :3], np.concatenate(errors), rows[:, 3]])


def assert_g2(path, wanted, period=None, tolerance=2e-5):
    """The table at `path` has the rows of multi_tau()."""
    table = read_table(path)
    np.testing.assert_array_equal(table["qbin"], wanted[:, 0], path)
    np.testing.assert_array_equal(table["lag"], wanted[:, 1], path)
    np.testing.assert_allclose(table["g2"], wanted[:, 2], 0, tolerance, err_msg=path)
    np.testing.assert_allclose(table["g2_err"], wanted[:, 3], 0, tolerance, err_msg=path)
    if period is not None:
        np.testing.assert_allclose(table["tau"], wanted[:, 1] * period, 1e-4, err_msg=path)


def assert_reference(path, reference, errors=True):
    """The table at `path` has the values of a reference table, whose errors are the pixels'."""
    wanted = read_table(reference)
    columns = [wanted[name] for name in ("qbin", "tau", "g2")]
    assert_g2(path, np.column_stack(
        [*columns, wanted["err_pixel"] if errors else read_table(path)["g2_err"]]))
