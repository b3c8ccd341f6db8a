# The recipes give the single-machine result on nodes that get their files by transfer.
load common
load nodes
load stat

setup() {
	enter_sandbox
	start_nodes
}

teardown() {
	stop_nodes
}

need_tool() {
	[ -x "$SLUICE_BUILD/bin/$1" ] || skip "needs $1"
}

# here RECIPE ARGUMENT...
here() {
	env -u MAKEFLAGS -u MAKELEVEL make -s -f "$ROOT/share/make/$1.mk" "${@:2}"
}

there() {
	here "$1" NODES=2/node2 TRANSFER=yes MAPS=2 REDUCES=2 "${@:2}" || return
	grep -q 'Accepted publickey' "$NODES_HOME/node2.log" || return
	[ -z "$(find "$NODES_HOME" -name 'kv-run*')" ]
}

@test "xpcs.mk, with a q-map in another folder" {
	need_tool xpcs-map
	mkdir ../maps
	xpcs-sim --quiet --shape 48x48 --frames 200 --bins 4 --qmap ../maps/q.h5 -o a.imm
	here xpcs results QMAP=../maps/q.h5 TWO_TIME=2
	there xpcs results QMAP=../maps/q.h5 TWO_TIME=2 OUT=spread
	h5diff -p 1e-6 {results,spread}/a_results.hdf /xpcs/multitau
	h5diff -p 1e-5 {results,spread}/a_results.hdf /xpcs/twotime/correlation_map
}

@test "coadd.mk, with a list, a weight map, a .head file and a chosen HDU" {
	need_tool coadd
	mkdir 'night 1'
	coadd-sim -n 4 --size 150x110 --dither 40 -o 'night 1/f'
	mv 'night 1/f004.fits' 'night 1/f001.weight.fits'
	echo 'FLXSCALE = 1.5' >'night 1/f002.head'
	cp 'night 1/f003.fits' grid.fits
	printf '%s\r\n' $'\357\273\277# the good ones' '' 'night 1/f001.fits' ' night 1/f002.fits ' \
		"$PWD/night 1/f003.fits[0]" >list
	here coadd IMAGES=@list GRID=grid.fits TILE=100 SKY=match
	there coadd IMAGES=@list GRID=grid.fits TILE=100 SKY=match OUT=spread
	diff <(ls tiles) <(ls spread)
	"$PYTHON" - tiles/*.fits <<-'END'
		import sys, numpy
		from astropy.io import fits
		assert len(sys.argv) == 5
		for path in sys.argv[1:]:
		    for one, other in zip(fits.open(path), fits.open(path.replace("tiles", "spread"))):
		        numpy.testing.assert_array_equal(one.data, other.data)
	END
}

@test "kde.mk, on the grid of a raster with side files" {
	need_tool kde
	awk 'BEGIN { print "lat,lon"; for (i = 0; i < 500; i++) print 50 + rand() "," 8 + rand() }' >a.csv
	head -n 200 a.csv >b.csv
	kde --radius 9km --cell 0.05 --extent 8,50,9,51 a.csv -o old.flt
	settings=(POINTS="a.csv $PWD/b.csv" RADIUS=9km GRID=old.flt)
	here kde "${settings[@]}" OUT=whole.tsv whole.tsv
	there kde "${settings[@]}" OUT=spread.tsv spread.tsv
	alike whole.tsv spread.tsv
}

@test "stat.mk, also with k-means by rounds" {
	need_tool stat-learn
	oracle table 2000 >t.csv
	for engine in correlative kmeans; do
		settings=(TABLES=t.csv 'LEARN=-c b,c' ENGINE="$engine")
		[ "$engine" != kmeans ] || settings+=(KMEANS='-k 3 --passes 2')
		here stat "${settings[@]}" NAME=whole whole.tsv
		there stat "${settings[@]}" NAME=spread REDUCES=1 spread.tsv
		alike whole.tsv spread.tsv
	done
}

@test "ndb.mk refuses" {
	refuses 2 'cannot be transferred' there ndb FRAMES=.
}
