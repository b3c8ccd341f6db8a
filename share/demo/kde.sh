#!/usr/bin/env bash
# Made-up earthquakes along two island arcs, one of them across the antimeridian.
set -euo pipefail

awk 'function normal() { return sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand()) }
BEGIN {
	print "latitude,longitude,weight"
	for (i = 0; i < 200000; i++) {
		t = rand()
		t += 0.025 * sin(31 * t) + 0.01 * sin(73 * t)
		if (i % 3) { lon = 164 + 42 * t; lat = 56.5 - 6 * sin(2.8 * t + 0.35) }
		else { lon = 147 + 16 * t; lat = 43.5 + 5 * t + 7 * t * t }
		lon += 0.6 * normal()
		printf "%.4f,%.4f,%.2f\n", lat + 0.4 * normal(), (lon > 180 ? lon - 360 : lon), -log(1 - rand())
	}
}' >quakes.csv

kde --radius 60km --cell 0.05 --extent 143,41,210,58 quakes.csv -o quakes.tif
kv-plot --title 'Made-up earthquakes' quakes.tif -o quakes.png
echo "kde: 200,000 points across the antimeridian: quakes.tif, quakes.png"
