"""stat_peers.py PEER JOB TABLE: do one job of stat.sh with a peer, and print its numbers."""
import sys


def with_polars(job, path):
    import polars as pl

    table = pl.scan_csv(path, separator="\t")
    columns = [pl.col(name) for name in "abcd"]
    if job == "groups":
        b = pl.col("b")
        found = table.group_by("a").agg(n=b.count(), min=b.min(), max=b.max(), mean=b.mean(),
                                        sd=b.std()).sort("a").drop("a").collect()
        found.write_csv(sys.stdout.buffer, separator="\t", include_header=False, null_value="nan")
        sys.exit()
    if job == "contingency":
        return table.group_by("a", "b").len().sort("a", "b").collect()["len"]
    wanted = {
        "moments": [value for c in columns
                    for value in (c.min(), c.max(), c.mean(), c.std(), c.skew(), c.kurtosis())],
        "quartiles": [c.quantile(p, "linear") for c in columns for p in (0.25, 0.5, 0.75)],
        "correlation": [pl.corr("a", "b")],
    }[job]
    return table.select(value.alias(str(i)) for i, value in enumerate(wanted)).collect().row(0)


def with_duckdb(job, path):
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    if job == "groups":
        duckdb.execute("copy (select count(b), min(b), max(b), avg(b), stddev(b)"
                       " from read_csv(?, delim = '\t') group by a order by a) to '/dev/stdout'"
                       " (header false, delimiter '\t', nullstr 'nan', use_tmp_file false)", [path])
        sys.exit()
    moments = "min({0}), max({0}), avg({0}), stddev({0}), skewness({0}), kurtosis({0})"
    quartiles = "quantile_cont({0}, [0.25, 0.5, 0.75])"
    wanted = {
        "moments": ", ".join(moments.format(name) for name in "abcd"),
        "quartiles": ", ".join(quartiles.format(name) for name in "abcd"),
        "correlation": "corr(a, b)",
        "contingency": "count(*)",
    }[job]
    groups = "group by a, b order by a, b" if job == "contingency" else ""
    query = f"select {wanted} from read_csv(?, delim = '\t') {groups}"
    cells = [cell for row in duckdb.execute(query, [path]).fetchall() for cell in row]
    return [x for cell in cells for x in (cell if isinstance(cell, list) else [cell])]


def with_sklearn(job, path):
    import pandas as pd

    rows = pd.read_csv(path, sep="\t").to_numpy()
    if job == "pca":
        from sklearn.decomposition import PCA

        return PCA().fit(rows).explained_variance_
    from sklearn.cluster import KMeans

    means = KMeans(8, init=rows[:8], n_init=1, max_iter=10, tol=0).fit(rows)
    return means.cluster_centers_.ravel()


if __name__ == "__main__":
    peer = {"polars": with_polars, "duckdb": with_duckdb, "sklearn": with_sklearn}[sys.argv[1]]
    print(*peer(sys.argv[2].replace("gzip", "moments"), sys.argv[3]), sep="\n")
