#!/usr/bin/env bash
# From text to raster, beside polars and KDEpy.  $KDE_PEER_PYTHON is a Python that has both; without
# it they are fetched from conda-forge if micromamba is there.  KDE_BILLION=yes adds a long run.
# shellcheck source=tests/bench/common.bash
. "$(dirname "$0")/common.bash"

generate=$SLUICE_BUILD/tests/bench/kde_points
plane='--quiet --x 1 --y 2 --weight 3 --cell 1 --extent 0,0,2000,2000'
sphere='--quiet --cell 0.01 --extent 0,30,20,50'
peer=${KDE_PEER_PYTHON-}

[ -e plane.tsv ] || "$generate" 10000000 >plane.tsv
[ -e sphere.tsv ] || "$generate" 10000000 sphere >sphere.tsv
if [ -z "$peer" ] && command -v micromamba >/dev/null &&
	micromamba create -q -y -p "$WORK/kde-peer" -c conda-forge polars kdepy >/dev/null; then
	peer=$WORK/kde-peer/bin/python
fi

# difference A.flt B.flt: the largest, as a share of the peak of A.
difference() {
	"$PYTHON" -c 'import sys, numpy
a, b = (numpy.fromfile(path, "<f4") for path in sys.argv[1:])
print("%.1e" % (abs(a - b).max() / a.max()))' "$@"
}

# ours LABEL OPTIONS: time a run, which leaves its seconds in $wall.
ours() {
	local result memory
	result=$(measure "kde $2")
	read -r wall _ memory <<<"$result"
	if [ -n "$peer" ]; then
		versus "$1 ($memory MB)" "$wall" peer "$peer_wall"
	else
		figure "$1 ($memory MB)" "$(calc "$wall" %.3f)" s
	fi
}

heading "kde: 10 million weighted points, 80% in clusters, on 2000 x 2000 cells"
[ -n "$peer" ] || echo "  skipped: the peer needs micromamba, or KDE_PEER_PYTHON"
for radius in 5 50; do
	if [ -n "$peer" ]; then
		result=$(measure "'$peer' '$ROOT/tests/bench/kde_peer.py' plane.tsv $radius peer.flt")
		read -r peer_wall _ peer_memory <<<"$result"
	fi
	ours "radius $radius, exact" "$plane --radius $radius plane.tsv -o exact.flt"
	flat=$wall
	ours "radius $radius, exact, on the sphere" "$sphere --radius $(calc "$radius / 100")deg sphere.tsv -o globe.flt"
	figure "  the sphere takes" "$(ratio "$wall" "$flat")" "times as long"
	[ -z "$peer" ] || figure "  the peer ($peer_memory MB) is off by" "$(difference exact.flt peer.flt)" "of the peak"
done
ours "radius 50, --tolerance 1e-3" "$plane --radius 50 --tolerance 1e-3 plane.tsv -o near.flt"
figure "  which is off by" "$(difference exact.flt near.flt)" "of the peak"

if [ "${KDE_BILLION-}" = yes ]; then
	result=$(measure "for i in {1..100}; do cat plane.tsv; done | kde $plane --radius 5 -o many.flt" 1)
	read -r wall _ memory <<<"$result"
	figure "a billion points through a pipe, radius 5 ($memory MB)" "$(calc "$wall" %.1f)" s
fi
