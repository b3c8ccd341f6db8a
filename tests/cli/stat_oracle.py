"""stat_oracle.py table ROWS | arrays | CHECK: test data, and the engines beside numpy and scipy."""
import csv
import io
import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def table(rows):
    """Groups in no order, missing values, and quoted fields that hold line breaks."""
    rng = np.random.default_rng(7)
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["site", "note", "a", "b", "c", "tag"])
    a = 0
    for i in range(int(rows)):
        a = 0.8 * a + rng.normal()
        b = round(1000 + 2 * a + rng.exponential(), 1)
        out.writerow([rng.choice(["north", "south, far", "east"]), f'row\n"{i}",1,2\n',
                      "NA" if rng.random() < 0.03 else a, b, rng.normal() + 5 * (i % 3),
                      f"t{int(abs(b - 1000)) ** 2}"])


def arrays():
    import h5py

    field = np.random.default_rng(1).normal(size=(6, 5, 7, 2)).cumsum(axis=0).astype("f4")
    with h5py.File("field.h5", "w") as file:
        file.create_dataset("flow/velocity", data=field, chunks=(4, 2, 3, 1), compression="gzip")
        file["flow/cell"] = np.arange(-9, 201, dtype=">i2").reshape(6, 5, 7)
        file["other"] = np.arange(4.0)
    rows = np.zeros(210, [("u", "<f4"), ("v", ">f4"), ("cell", ">i2")])
    rows["u"], rows["v"] = field.reshape(-1, 2).T
    rows["cell"] = np.arange(-9, 201)
    with open("field.raw", "wb") as file:
        file.write(b"head" + rows.tobytes())
    with open("field.tsv", "w") as file:
        print("key\tu\tv\tcell", file=file)
        for i, (u, v, cell) in enumerate(rows):
            print(i // 35 + 1, str(u), str(v), cell, sep="\t", file=file)


def columns(text, separator):
    def convert(values):
        try:
            return np.array([float("nan" if v == "NA" else v) for v in values])
        except ValueError:
            return np.array(values)

    header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    return {name: convert(values) for name, values in zip(header, zip(*rows))}


def run(command):
    output = subprocess.check_output(["bash", "-eo", "pipefail", "-c", command])
    return columns(output.decode(), "\t")


def close(found, wanted):
    assert_allclose(found, wanted, rtol=1e-9, atol=1e-11)


def descriptive(data):
    from scipy import stats

    found = run("stat-learn descriptive -c a --by site t.csv | tee m.kv | stat-derive")
    test, rows = run("stat-test -m m.kv"), run("stat-assess --signed -m m.kv t.csv")
    assert_array_equal(found["site"], sorted(set(data["site"])))
    assert_array_equal(rows["note"], data["note"])
    for i, site in enumerate(found["site"]):
        every = data["a"][data["site"] == site]
        x = every[~np.isnan(every)]
        close([values[i] for values in list(found.values())[2:]],
              [len(x), x.min(), x.max(), x.mean(), x.std(ddof=1), x.var(ddof=1), stats.skew(x),
               stats.kurtosis(x), stats.skew(x, bias=False), stats.kurtosis(x, bias=False),
               x.sum(), len(every) - len(x)])
        close([test["statistic"][i], test["p"][i]], stats.jarque_bera(x))
        close(rows["deviation_a"][data["site"] == site], (every - x.mean()) / x.std(ddof=1))


def order(data):
    from scipy import stats

    for name in "bc":
        x = np.sort(data[name])
        subprocess.check_call(f"stat-learn order -c {name} -S 64K t.csv -o m.kv", shell=True)
        for kind, method in (1, "inverted_cdf"), (2, "averaged_inverted_cdf"), (7, "linear"):
            found = run(f"stat-derive -S 64K --intervals 64 --type {kind} m.kv")
            close(found["quantile"], np.quantile(x, found["p"], method=method))
        found = run("stat-derive --table histogram m.kv")
        assert_array_equal([found["value"], found["count"]], np.unique(x, return_counts=True))
        assert_array_equal(run("stat-derive --bins 7 m.kv")["count"], np.histogram(x, 7)[0])
        test = run("stat-test -m m.kv --where site=east t.csv")
        close(test["distance"], stats.ks_2samp(x, data[name][data["site"] == "east"],
                                               method="asymp").statistic)
        close(test["p"], stats.kstwobign.sf(test["statistic"]))
        found = run(f"stat-learn order -c {name} --sketch 0.01 t.csv | stat-derive --intervals 64")
        wanted = np.quantile(x, found["p"], method="averaged_inverted_cdf")
        assert all(abs(found["quantile"] - wanted) <= found["error"])
        assert all(found["error"] <= 0.0101 * abs(wanted) + 1e-4)
    found = run("stat-learn order -c note --strings -S 64K t.csv | stat-derive -S 64K -p 0.5")
    assert found["quantile"][0] == sorted(data["note"])[len(x) // 2 - 1]


def autocorrelative(data):
    from scipy import stats

    found = run("stat-learn autocorrelative -c a t.csv | tee m.kv | stat-derive")
    d = data["a"] - np.nanmean(data["a"])
    products = [d[lag:] * d[:len(d) - lag] for lag in range(41)]
    r = np.array([np.nansum(p) for p in products]) / np.nansum(d * d)
    pairs = np.array([np.sum(~np.isnan(p)) for p in products])
    close([found["r"], found["n"]], [r, pairs])
    spectrum = run("stat-derive --table spectrum --period 2 m.kv")
    close(spectrum["real"] + 1j * spectrum["imaginary"], np.fft.fft(r))
    close(spectrum["frequency"], np.fft.fftfreq(41, 2))
    close(spectrum["density"].sum() / (41 * 2), 1)
    last = np.argmax(r <= 0) - 1
    close(run("stat-derive --table timescale m.kv")["integral_time"],
          r[:last + 1].sum() - (1 + r[last]) / 2 + r[last] ** 2 / (r[last] - r[last + 1]) / 2)
    test = run("stat-test -m m.kv")
    close(test["statistic"], pairs[0] * (pairs[0] + 2) * np.sum(r[1:] ** 2 / pairs[1:]))
    close(test["p"], stats.chi2.sf(test["statistic"], 40))
    close(run("stat-assess -m m.kv t.csv")["d2_lag3_a"][3:], mahalanobis(np.c_[d[:-3], d[3:]]))


def mahalanobis(x):
    whole = x[~np.isnan(x).any(axis=1)]
    d = x - whole.mean(axis=0)
    return np.einsum("ij,jk,ik->i", d, np.linalg.inv(np.cov(whole.T)), d)


def contingency(data):
    from scipy import stats

    for x, y in ("tag", "site"), ("b", "tag"):
        counts = stats.contingency.crosstab(data[x], data[y])[1]
        test = run(f"stat-learn contingency -c {x},{y} t.csv | tee m.kv | stat-test -m -")
        statistic, p, df, expected = stats.chi2_contingency(counts, correction=False)
        yates = np.sum(np.maximum(0, abs(counts - expected) - 0.5) ** 2 / expected)
        close([test[name][0] for name in ("statistic", "p", "df", "yates")],
              [statistic, p, df, yates])
        found = run("stat-derive --table entropy m.kv")
        close([found["h_xy"][0], found["h_x"][0], found["h_y"][0]],
              [stats.entropy(c) for c in (counts.ravel(), counts.sum(1), counts.sum(0))])


def covariance(data):
    x = np.c_[data["a"], data["b"], data["c"]]
    whole = x[~np.isnan(data["a"])]
    found = run("stat-learn multicorrelative -c a,b,c t.csv | tee m.kv | stat-derive")
    close(np.array([found["cholesky_" + c] for c in "abc"]).T, np.linalg.cholesky(np.cov(whole.T)))
    close(run("stat-assess -m m.kv t.csv")["d2"], mahalanobis(x))
    found = run("stat-learn pca -c a,b,c t.csv | tee m.kv | stat-derive --normalize variance")
    values, vectors = (v[..., ::-1] for v in np.linalg.eigh(np.corrcoef(whole.T)))
    vectors = vectors * np.sign(vectors[abs(vectors).argmax(axis=0), range(3)])
    close(found["eigenvalue"], values)
    rows = run("stat-assess --normalize variance -m m.kv t.csv")
    close(np.c_[rows["pc1"], rows["pc2"], rows["pc3"]],
          (x - whole.mean(axis=0)) / whole.std(axis=0, ddof=1) @ vectors)


def kmeans(data):
    x = np.c_[data["b"], data["c"]]
    centers = x[:5]
    for _ in range(4):
        distances = ((x[:, None] - centers) ** 2).sum(axis=2)
        centers = np.array([x[distances.argmin(axis=1) == k].mean(axis=0) for k in range(5)])
    for memory in "1G", "64K":
        found = run(f"stat-learn kmeans -c b,c -k 5 --init first --passes 4 --tolerance 0"
                    f" -S {memory} t.csv | tee m.kv | stat-derive")
        close(np.c_[found["center_b"], found["center_c"]], centers)
        close(found["total_error"], distances.min(axis=1).sum())
    assert_array_equal(run("stat-assess -m m.kv t.csv")["cluster"],
                       ((x[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1))
    found = run("stat-learn kmeans -c b,c -k 4,6 --starts 3 --passes 2 t.csv"
                " | stat-derive --table runs")
    ranks = [errors.argsort().argsort() + 1 for errors in found["total_error"].reshape(2, 3)]
    assert_array_equal(found["local_rank"], np.concatenate(ranks))
    assert_array_equal(found["global_rank"], found["total_error"].argsort().argsort() + 1)


def regression(data):
    from scipy import stats

    keep = ~np.isnan(data["a"])
    y, x = data["c"][keep], np.c_[np.ones(keep.sum()), data["a"][keep], data["b"][keep] - 1000]
    shift = np.array([[1, 0, -1000], [0, 1, 0], [0, 0, 1]])
    estimates, squares = np.linalg.lstsq(x, y, rcond=None)[:2]
    errors = np.sqrt(np.diag(shift @ np.linalg.inv(x.T @ x) @ shift.T) * squares / (len(y) - 3))
    t = shift @ estimates / errors
    found = run("stat-learn multicorrelative -c c,a,b t.csv | stat-derive --table regression")
    assert_array_equal(found["term"], ["intercept", "a", "b"])
    close([found[name] for name in ("estimate", "std_error", "t", "p")],
          [shift @ estimates, errors, t, 2 * stats.t.sf(abs(t), len(y) - 3)])
    line = stats.linregress(data["a"][keep], y)
    found = run("stat-learn correlative -c a,c t.csv | tee m.kv | stat-derive")
    close([found[name][0] for name in ("slope_std_error", "intercept_std_error", "slope_p", "r_p")],
          [line.stderr, line.intercept_stderr, line.pvalue, stats.pearsonr(data["a"][keep], y)[1]])
    close(run("stat-test --test correlation -m m.kv")["p"], line.pvalue)

    groups = [data["c"][data["site"] == site] for site in sorted(set(data["site"]))]
    found = run("stat-learn descriptive -c c --by site t.csv | tee m.kv"
                " | stat-test --test anova -m -")
    close([found["statistic"][0], found["p"][0]], stats.f_oneway(*groups))
    n, means = np.array([[len(g), g.mean()] for g in groups]).T
    w = n / [g.var(ddof=1) for g in groups]
    spread = np.sum((1 - w / w.sum()) ** 2 / (n - 1)) / 8
    f = np.sum(w * (means - np.average(means, weights=w)) ** 2) / 2 / (1 + 2 * spread)
    found = run("stat-test --test welch -m m.kv")
    close([found["statistic"][0], found["p"][0]], [f, stats.f.sf(f, 2, 1 / (3 * spread))])
    found = run("stat-test --test welch -m m.kv --where site!=north t.csv")
    close([found["statistic"][0], found["p"][0]],
          stats.ttest_ind(groups[0], groups[2], equal_var=False))


def weights(data):
    """Weights that are not whole numbers."""
    w, x = data["b"] / 1000, np.c_[data["c"], data["b"]]
    np.savetxt("w.csv", np.c_[x, w], delimiter=",", header="c,b,w", comments="")
    mean = np.average(x, axis=0, weights=w)
    matrix = (x - mean).T * w @ (x - mean) / (w.sum() - 1)
    found = run("stat-learn descriptive --weight w w.csv | stat-derive")
    close([found["mean"], found["variance"], found["n"]], [mean, np.diag(matrix), [w.sum()] * 2])
    found = run("for i in 1 2 3; do stat-learn multicorrelative --weight w --text --part $i/3"
                " w.csv; done | sort -n | stat-derive")
    close([found["cov_c"], found["cov_b"]], matrix)


def wide(_):
    """Enough columns for LAPACK: in like units, in very unlike ones, and with too few rows."""
    rng = np.random.default_rng(3)
    for rows, decades in (200, 0), (200, 9), (40, 3):
        plain, units = rng.normal(size=(rows, 70)), 10 ** rng.uniform(-decades, decades, 70)
        np.savetxt("wide.csv", plain * units, delimiter=",")
        found = run("stat-learn pca wide.csv | stat-derive")
        values, matrix = found["eigenvalue"], np.cov((plain * units).T)
        vectors = np.array([found[f"loading_{j + 1}"] for j in range(70)])
        close(vectors.T @ vectors, np.eye(70))
        close(vectors * values @ vectors.T / np.outer(units, units), np.cov(plain.T))
        close(values[0], np.linalg.eigvalsh(matrix)[-1])
        if rows > 70:
            close(np.log(values).sum(),
                  np.linalg.slogdet(np.cov(plain.T))[1] + 2 * np.log(units).sum())


def longley(path):
    found = run(f"tail -n +61 '{path}' | stat-learn multicorrelative"
                " | stat-derive --table regression")
    with open(path) as file:
        wanted = [line.split()[1:] for line in file if line.split()[:1] in
                  [[f"B{i}"] for i in range(7)] and len(line.split()) == 3]
    assert_allclose(np.c_[found["estimate"], found["std_error"]], np.array(wanted, float),
                    rtol=1e-10)


if __name__ == "__main__":
    job = globals()[sys.argv[1]]
    if job in (table, arrays, longley):
        job(*sys.argv[2:])
    else:
        with open("t.csv", newline="") as source:
            job(columns(source.read(), ","))
