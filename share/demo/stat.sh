#!/bin/sh
# Three made-up kinds of sample: describe each, then find them again without their labels.
set -eu

awk 'function noise() { return rand() + rand() + rand() - 1.5 }
BEGIN {
	srand(1)
	split("basalt granite shale", kinds)
	print "kind,density,porosity,velocity"
	for (i = 0; i < 1500; i++) {
		k = i % 3
		shared = noise()
		printf "%s,%.3f,%.2f,%.2f\n", kinds[k + 1], 3 - 0.3 * k + 0.1 * shared + 0.05 * noise(),
			4 + 6 * (k - 0.7) ^ 2 - 2 * shared + noise(), 6 - 1.2 * k + 0.4 * noise()
	}
}' >stat-rocks.csv

stat-learn descriptive --by kind stat-rocks.csv | stat-derive -o stat-summary.tsv
stat-learn order --by kind stat-rocks.csv | kv-plot --kind box -o stat-boxes.png
stat-learn kmeans -c density,porosity,velocity -k 3 stat-rocks.csv -o stat-kmeans.kv
stat-assess --model stat-kmeans.kv stat-rocks.csv | kv-plot -o stat-clusters.png
echo "stat: 1500 samples of three rocks: stat-summary.tsv, stat-boxes.png, stat-clusters.png"
