"""The scatter of repeated simulated runs over the errors that are stated for them.

Usage: xpcs_errors.py [REPEATS [PHOTONS:SPECKLE:FRAMES:BINS]...], with the tools on the PATH.
Prints the table of sluice-xpcs(7).  Every figure is 1 if the errors are true and D unbiased.
If SLUICE_KEEP names a folder, the sums stay there, and the next measurement starts from them.
"""
import os
import subprocess
import sys
import tempfile

import numpy as np

SIMULATE = "xpcs-sim --quiet -j 1 --shape 96x96"
CASES = ["0.003:1:300:3", "0.003:1:3000:3", "0.03:1:300:3", "0.3:1:300:3", "3:1:300:3",
         "3:1:300:12", "0.3:3:300:3"]
CURVES = ["g2", "g2-segments", "two-time-g2", "aged-g2"]
PARAMETERS = [("fits", "contrast"), ("fits", "tau_c"), ("fits", "baseline"), ("diffusion", "D")]
# A parameter is judged only where at least so many runs give it.
RUNS_LEAST = 20

Runs = dict[str, list[np.ndarray]]


def diffusion(case: str) -> float:
    """In m^2/s.  Longer runs are slower, so that their decays keep their place in the run."""
    return 6e-11 / int(case.split(":")[2])


def run_once(folder: str, case: str, seed: int, curves: list[str], runs: Runs) -> None:
    photons, speckle, frames, bins = case.split(":")
    # Single frames of a faint run are too dark to be divided by their own means.
    norm = "static" if float(photons) >= 0.3 else "time"
    two_time = f"--two-time --norm {norm}" if "two-time-g2" in curves else ""
    sums = f"{case}.{seed}.{len(curves)}.kv"
    commands = {name: f"qnorm --quiet --table {name} {sums}" for name in curves}
    for name in "fits", "diffusion":
        commands[name] = f"xpcs-fit --quiet --table {name} <g2"
    script = "".join(f"{command} >{name}\n" for name, command in commands.items())
    if not os.path.exists(os.path.join(folder, sums)):
        script = (f"{SIMULATE} --photons {photons} --speckle {speckle} --seed {seed} "
                  f"--bins {bins} --frames {frames} --diffusion {diffusion(case)}m2/s "
                  "--qmap q.h5 -o run.imm\n"
                  "xpcs-map --quiet -j 1 --qmap q.h5 run.imm | xpcs-sort | "
                  f"xpcs-corr -j 1 --segments 3 --multi-tau {two_time} -o {sums}\n" + script)
    subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=folder, check=True,
                   stderr=subprocess.DEVNULL)
    for name in commands:
        with open(os.path.join(folder, name)) as file:
            names = file.readline().split()
            numeric = [i for i, column in enumerate(names) if column != "status"]
            runs.setdefault(name, []).append(np.loadtxt(
                file, [(names[i], float) for i in numeric], usecols=numeric, ndmin=1))


def ratios(tables: list[np.ndarray], column: str) -> np.ndarray:
    """For each row: the standard deviation over the runs, over the root mean square error."""
    stack = np.array(tables)
    if "lag" in stack.dtype.names:
        stack = stack[:, stack["lag"][0] > 0]
    stack = stack[:, np.isfinite(stack[column]).sum(0) >= RUNS_LEAST]
    if stack.size == 0:
        return np.array([])
    return (np.nanstd(stack[column], 0, ddof=1)
            / np.sqrt(np.nanmean(stack[column + "_err"] ** 2, 0)))


def calibrate(case: str, repeats: int, curves: list[str]) -> dict[str, np.ndarray]:
    runs: Runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(1, repeats + 1):
            run_once(os.environ.get("SLUICE_KEEP", folder), case, seed, curves, runs)
    found = np.array(runs["diffusion"])["D"]
    found = found[np.isfinite(found)] / diffusion(case)
    return ({name: ratios(runs[name], "g2") for name in curves}
            | {"D/true": np.array([found.mean()] if found.size >= RUNS_LEAST else [])}
            | {column: ratios(runs[name], column) for name, column in PARAMETERS})


def describe(name: str, values: np.ndarray) -> str:
    """All rows of g2 and of the fits; of the long tables, the 5th and 95th percentiles."""
    if values.size < 2:
        return f"{values[0]:.2f}" if values.size > 0 else "-"
    low, high = np.percentile(values, (5, 95) if name in CURVES[1:] else (0, 100))
    return f"{low:.2f}-{high:.2f}"


def main() -> None:
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    columns = CURVES + [column for _, column in PARAMETERS] + ["D/true"]
    print("photons", "speckle", "frames", "bins", *columns, sep="\t")
    for case in sys.argv[2:] or CASES:
        short = case.endswith(":300:3")  # larger two-time tables take too long
        found = calibrate(case, repeats, CURVES if short else CURVES[:2])
        cells = [describe(name, found.get(name, np.array([]))) for name in columns]
        print(*case.split(":"), *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
