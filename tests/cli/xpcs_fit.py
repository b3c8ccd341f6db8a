"""Curves with known parameters for xpcs-fit, and its answers checked against SciPy."""
import io
import subprocess
import sys

import numpy as np
from scipy.optimize import curve_fit

LAGS = np.array([*range(1, 9)] + [k << level for level in range(1, 11) for k in range(5, 9)])
PERIOD = 1e-3
TAUS = LAGS * PERIOD
RANDOM = np.random.default_rng(7)


def single(t, contrast, tau_c, baseline):
    return baseline + contrast * np.exp(-2 * t / tau_c)


def stretched(t, contrast, tau_c, baseline, exponent):
    return baseline + contrast * np.exp(-2 * (t / tau_c) ** exponent)


def two_step(t, contrast, tau_c, baseline, exponent, fraction, tau_c2, exponent2):
    g1 = fraction * np.exp(-(t / tau_c) ** exponent)
    return baseline + contrast * (g1 + (1 - fraction) * np.exp(-(t / tau_c2) ** exponent2)) ** 2


def flow(t, contrast, tau_c, baseline, tau_flow):
    return baseline + contrast * np.exp(-2 * t / tau_c) * np.sinc(t / tau_flow) ** 2


def save(path, curves, errors, qs=None):
    with open(path, "w") as out:
        print("qbin\tq\tphi\tlag\ttau\tg2\tg2_err", file=out)
        for index, curve in enumerate(curves):
            q = 0.001 * (index + 1) if qs is None else qs[index]
            for row in zip(LAGS, TAUS, curve, np.broadcast_to(errors, np.shape(curves))[index]):
                print(index + 1, q, 0, *row, sep="\t", file=out)


def fit(*arguments):
    text = subprocess.run(["xpcs-fit", *arguments], stdout=subprocess.PIPE, check=True).stdout
    return np.atleast_1d(np.genfromtxt(io.BytesIO(text), names=True, dtype=None, encoding="ascii"))


def noisy(curve, errors):
    return curve + errors * RANDOM.standard_normal(len(LAGS))


def models():
    errors = 0.002 / LAGS ** 0.2
    for name, model, truth in [("single", single, (0.3, 0.05, 1.01)),
                               ("flow", flow, (0.3, 0.5, 1.0, 0.04)),
                               ("stretched", stretched, (0.2, 0.1, 1.0, 0.6)),
                               ("stretched", stretched, (0.9, 1.5, 0.99, 1.8)),
                               ("two-step", two_step, (0.5, 0.01, 1.0, 1.0, 0.3, 1.0, 1.5)),
                               ("two-step", two_step, (0.8, 0.02, 1.0, 1.2, 0.6, 2.0, 0.9))]:
        curves = [noisy(model(TAUS, *truth), errors) for _ in range(10)]
        save("g2.tsv", curves, errors)
        names = model.__code__.co_varnames[1:1 + len(truth)]
        for curve, row in zip(curves, fit("--model", name, "g2.tsv")):
            best, covariance = curve_fit(model, TAUS, curve, truth, errors, True, xtol=1e-14,
                                         ftol=1e-14)
            sigmas = np.sqrt(np.diag(covariance))
            chi2 = np.sum(((curve - model(TAUS, *best)) / errors) ** 2)
            assert row["status"] == "ok", row
            assert np.all(abs([row[n] for n in names] - best) < 1e-3 * sigmas), (row, best)
            np.testing.assert_allclose([row[n + "_err"] for n in names], sigmas, rtol=1e-3)
            np.testing.assert_allclose(row["chi2_red"], chi2 / (len(LAGS) - len(best)), rtol=1e-8)
            np.testing.assert_allclose(row["lag_c"] * PERIOD, row["tau_c"], rtol=1e-12)


def options():
    curve = noisy(single(TAUS, 0.3, 0.05, 1), 0.003)
    save("g2.tsv", [curve], 0.003)
    used = (LAGS >= 3) & (LAGS <= 256)
    best, _ = curve_fit(lambda t, a, b: single(t, a, b, 1), TAUS[used], curve[used], (0.3, 0.05),
                        xtol=1e-14, ftol=1e-14)
    for limits in ["--min-lag=3", "--max-lag=256"], ["--min-tau=3ms", "--max-tau=0.256"]:
        row, = fit("--baseline", "1", *limits, "g2.tsv")
        assert (row["points"], row["baseline"], row["baseline_err"]) == (used.sum(), 1, 0)
        np.testing.assert_allclose([row["contrast"], row["tau_c"]], best, rtol=1e-6)
        drawn = fit("--baseline", "1", *limits, "--table", "g2", "g2.tsv")["g2_fit"]
        np.testing.assert_allclose(drawn, np.where(used, single(TAUS, *best, 1), np.nan), rtol=1e-6)
    np.testing.assert_allclose(fit("--period", "2ms", "g2.tsv")["tau_c"],
                               2 * fit("g2.tsv")["tau_c"], rtol=1e-7)


def noise():
    """No flat curve gets numbers: not with true errors, too small ones, or those of few photons."""
    errors = 0.1 / np.sqrt(LAGS)
    flat = [noisy(np.ones(len(LAGS)), errors) for _ in range(1000)]
    pairs = [RANDOM.poisson(rate * LAGS) / (rate * LAGS) for rate in np.geomspace(0.01, 10, 1000)]
    # With errors ten times too small at the first lag and three times too large at the last,
    # chi-square sees nothing amiss, and some noise is a good fit.  xpcs-fit(1) states that limit.
    for curves, stated, most in [(flat, errors, 0), (flat, errors / 10, 0), (flat, 0.01, 2),
                                 (pairs, 0.05 * np.sqrt(pairs / LAGS), 0)]:
        save("g2.tsv", curves, stated)
        for model in "single", "stretched":
            rows = fit("--model", model, "g2.tsv")
            fitted = np.isfinite(rows["tau_c"])
            print(model, fitted.sum(), np.mean(rows["status"] == "noise"))
            assert fitted.sum() <= most, rows[fitted]
            assert np.mean(rows["status"] == "noise") > 0.8


def statuses():
    curves = [single(TAUS, 0.3, 0.05, 1), stretched(TAUS, 0.3, 0.05, 1, 0.7),
              single(TAUS, 0.3, 500, 1), single(TAUS, 0.3, 0.0005, 1), np.ones(len(LAGS)),
              single(TAUS, -0.3, 0.05, 1), np.full(len(LAGS), np.nan)]
    save("g2.tsv", [noisy(curve, 0.0005) for curve in curves], 0.0005)
    rows = fit("g2.tsv")
    assert [*rows["status"]] == "ok poor unresolved unresolved noise noise empty".split(), rows
    assert np.isnan(rows["tau_c"][2:]).all() and np.isnan(rows["contrast_err"][2:]).all()
    save("g2.tsv", [curves[0], np.ones(len(LAGS)), np.zeros(len(LAGS))], 0)
    rows = fit("g2.tsv")
    assert [*rows["status"]] == ["ok", "noise", "noise"], rows
    np.testing.assert_allclose(rows["tau_c"][0], 0.05, rtol=1e-9)


def coverage():
    """The errors are those of the estimates, also when the stated ones are five times too small."""
    errors = 0.01 / LAGS ** 0.3
    curves = [noisy(single(TAUS, 0.3, 0.05, 1), errors) for _ in range(500)]
    for stated in errors, errors / 5:
        save("g2.tsv", curves, stated)
        rows = fit("g2.tsv")
        assert 0.8 < np.std((rows["tau_c"] - 0.05) / rows["tau_c_err"]) < 1.15


def diffusion():
    radius, kelvin, viscosity = 50e-9, 298.15, 0.1
    coefficient = 1.380649e-23 * kelvin / (6 * np.pi * viscosity * radius)
    qs = np.geomspace(0.0005, 0.006, 12)
    curves = [noisy(single(TAUS, 0.3, 1e-20 / (coefficient * q * q), 1), 0.002) for q in qs]
    curves[5] = noisy(np.ones(len(LAGS)), 0.002)
    save("g2.tsv", curves, 0.002, qs)
    row, = fit("--temperature", "25C", "--viscosity", "100cP", "g2.tsv")
    assert row == fit("--temperature", "298.15 K", "--viscosity", "0.1Pa.s", "g2.tsv")[0]
    assert (row["bins"], row["status"]) == (11, "ok")
    assert abs(row["D"] - coefficient) < 3 * row["D_err"] < 0.01 * coefficient
    np.testing.assert_allclose(row["radius"] * row["D"], radius * coefficient, rtol=1e-12)

    bins = np.delete(fit("g2.tsv"), 5)
    x, y, weights = np.log(bins["q"]), np.log(bins["tau_c"]), bins["tau_c"] / bins["tau_c_err"]
    line, covariance = np.polyfit(x, y, 1, w=weights, cov="unscaled")
    wider = max(1, np.sum((weights * (y - np.polyval(line, x))) ** 2) / 9) ** 0.5
    np.testing.assert_allclose([row["power"], np.log(row["amplitude"])], line, rtol=1e-10)
    np.testing.assert_allclose([row["power_err"], row["amplitude_err"] / row["amplitude"]],
                               wider * np.sqrt(np.diag(covariance)), rtol=1e-8)
    np.testing.assert_allclose(np.log(row["D"] * 1e20),
                               -np.average(y + 2 * x, weights=weights ** 2))

    save("g2.tsv", [noisy(single(TAUS, 0.3, 1e-4 / q, 1), 0.002) for q in qs], 0.002, qs)
    row, = fit("--table", "diffusion", "g2.tsv")
    assert row["status"] == "not-diffusive" and abs(row["power"] + 1) < 0.01


def repeats():
    runs = np.array([[noisy(single(TAUS, 0.3, tau, 1), 0.005) for tau in (0.1, 0.02)]
                     for _ in range(7)])
    runs[2] += 0.05
    names = [f"run{i}.tsv" for i in range(7)]
    for name, run in zip(names, runs):
        save(name, run, 0.005)
    good = np.arange(7) != 2
    verdicts = fit("--table", "runs", *names)
    assert [*verdicts["run"]] == names and (verdicts["kept"] == good).all()
    np.testing.assert_allclose(verdicts["tail"], runs[:, 0, -3:].mean(axis=1))
    for flags, kept in [([], good), (["--keep-all"], good | True), (["--reject=50"], good | True),
                        (["--reject=50", "--tail=0.98,1.02", "--tail-bin=2"], good)]:
        mean = fit("--table", "g2", *flags, *names)
        np.testing.assert_allclose(mean["g2"], runs[kept].mean(axis=0).ravel(), rtol=1e-14)
        np.testing.assert_allclose(mean["g2_err"], 0.005 / np.sqrt(kept.sum()), rtol=1e-14)
    assert len(fit("--bins", "2", *names)) == 1
    assert fit("--table", "runs", names[0], names[0], names[0])["kept"].all()


def example():
    save("g2.tsv", [noisy(single(TAUS, 0.3, 0.4 / n ** 2, 1), 0.003) for n in (1, 2, 3, 4)], 0.003)


globals()[sys.argv[1]]()
