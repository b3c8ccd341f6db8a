#!/usr/bin/env bats
# What kde reads and writes, its streams, and what it refuses.
load common
load kde_common
load manual

setup() {
	enter_sandbox
	make_points
}

# The cells that GDAL reads, as a table like kde's.
through_gdal() {
	gdal_translate -q -of XYZ "$1" /vsistdout/ | awk 'BEGIN { print "x y density" } $3 != 0'
}

@test "GDAL finds every raster's values, place and system" {
	local fine=(--radius 30km --cell 0.03125 --extent '177,48,183,52.5')
	kde "${fine[@]}" points.csv >wanted.tsv
	for ending in tif flt asc png; do
		kde "${fine[@]}" points.csv -o "d.$ending"
		gdalinfo "d.$ending" >info
		grep 'Size is 192, 144' info
		grep -E 'Origin = \(177\.0+,52\.50+\)' info
		grep -E 'Pixel Size = \(0\.031250+,-0\.031250+\)' info
		grep 'GEOGCRS\["WGS 84"' info
		if [ "$ending" != png ]; then
			through_gdal "d.$ending" >found.tsv
			same_table wanted.tsv found.tsv 1e-7
		fi

		kde --crs EPSG:32660 --radius 20km --cell 2km --extent 500000,5400000,900000,5700000 points.csv -o "utm.$ending"
		gdalinfo "utm.$ending" >info
		grep 'UTM zone 60N' info
		grep -E 'Origin = \(500000\.0+,5700000\.0+\)' info
	done
	gdalinfo d.tif >info
	grep 'COMPRESSION=DEFLATE' info
	grep 'Block=128x128 Type=Float32' info
}

@test "a PNG is transparent where the density is 0" {
	echo '5 5' | kde --x 1 --y 2 --radius 3 --cell 1 --extent 0,0,20,10 -o d.png
	[ "$(printf '5 5\n15 5\n' | gdallocationinfo -valonly -b 4 -geoloc d.png | xargs)" = '255 0' ]
}

@test "whole numbers in an .asc are still floats" {
	echo '0.5 0.5 3e12' | kde --x 1 --y 2 --weight 3 --radius 2 --cell 1 --extent 0,0,4,1 -o d.asc
	gdalinfo d.asc | grep Type=Float32
}

@test "a huge sparse grid becomes a BigTIFF in little memory" {
	printf '10.5 20.5 2\n39000.5 30000.5 1\n' >far.txt
	kde --x 1 --y 2 --weight 3 --radius 3 --cell 1 --extent 0,0,40000,32000 -S 4M far.txt -o d.tif
	[ "$(head -c 3 d.tif)" = 'II+' ]
	near "$(gdallocationinfo -valonly -geoloc d.tif 39000.5 30000.5)" 0.1061033 1e-6
	[ "$(gdallocationinfo -valonly -geoloc d.tif 20000 20000)" = 0 ]
}

@test "a raster larger than -S is the same, and threads change no byte" {
	local fine=(--radius 10km --cell 0.008 --extent '177,48,183,52')
	make_points 40000
	kde "${fine[@]}" -j 1 --partial points.csv >one.kv
	kde "${fine[@]}" -j 5 --partial points.csv | cmp - one.kv
	kde one.kv >whole.tsv
	kde "${fine[@]}" -S 600K points.csv >spilled.tsv
	same_table whole.tsv spilled.tsv
	kde -S 64K one.kv | cmp - whole.tsv
	[ -z "$(ls -A "$TMPDIR")" ]
}

@test "--grid copies each format's grid and system" {
	for crs in '--cell 0.013 --extent 177.1,48.3,182,52' '--crs 32660 --cell 1234.5'; do
		for ending in tif flt asc; do
			# shellcheck disable=SC2086 # several options
			kde --radius 30km $crs points.csv -o "old.$ending"
			kde-map --radius 30km --grid "old.$ending" points.csv | kde -o "new.$ending"
			cmp "old.$ending" "new.$ending"
		done
	done
	refuses 2 'takes the place' kde --grid old.tif --cell 1 points.csv
	refuses 2 'is in EPSG:32660' kde --grid old.tif --crs 3857 points.csv
	refuses 1 'points.csv' kde --grid points.csv points.csv
}

@test "pipelines, text, parts and shards give the result of one process" {
	kde "${GRID[@]}" points.csv >whole.tsv
	kde-map "${GRID[@]}" points.csv | kv-sort | kde | cmp - whole.tsv
	kde-map "${GRID[@]}" --text points.csv | sort -n | kde | cmp - whole.tsv
	for part in 1 2 3; do kde-map "${GRID[@]}" --part "$part/3" points.csv; done | kv-split -n 2 -o shard
	kv-sort shard2 | kde --partial >two.kv
	kv-sort shard1 | kde --partial >one.kv
	kde two.kv one.kv >merged.tsv
	same_table whole.tsv merged.tsv
	refuses 1 'shard' kde one.kv
	kv-run --work job --maps 3 --reduces 2 --map "kde-map ${GRID[*]} --part {}" --reduce 'kde --partial' points.csv |
		kde >run.tsv
	same_table whole.tsv run.tsv
}

@test "lost, doubled, cut and mismatched streams are refused" {
	echo 'e,,,1' >>points.csv
	kde-map "${GRID[@]}" --part 1/2 points.csv >one.kv
	kde-map "${GRID[@]}" --part 2/2 points.csv >two.kv
	kde one.kv two.kv 2>&1 >/dev/null | grep '1 row without coordinates'
	refuses 1 'part 2' kde one.kv -o d.tif
	[ ! -e d.tif ]
	kde --incomplete one.kv -o d.tif
	refuses 1 'twice' kde one.kv two.kv one.kv
	refuses 1 'source' kde --expect 2 one.kv two.kv
	kde-map "${GRID[@]}" --kernel uniform --part 2/2 points.csv >other.kv
	refuses 1 'kde.kernel' kde one.kv other.kv
	head -c 2000 two.kv >cut.kv
	refuses 1 'cut.kv' kde one.kv cut.kv
	refuses 2 'belongs to kde-map' kde --radius 1km one.kv two.kv
	kde-map "${GRID[@]}" --text points.csv | sed 's/^1\t/99\t/' >wrong.txt
	refuses 1 'key 99 is not a tile' kde wrong.txt
}

@test "different pipes are different sources" {
	{ echo '50 179' | kde-map "${GRID[@]}"; echo '50 179.5' | kde-map "${GRID[@]}"; } | kde --expect 2 >merged.tsv
	printf '50 179\n50 179.5\n' | kde "${GRID[@]}" >whole.tsv
	same_table whole.tsv merged.tsv
}

@test "the first release's stream still opens" {
	kde "$ROOT/tests/fixtures/v1/kde-tiles.kv" >table.tsv
	[ "$(wc -l <table.tsv)" = 11 ]
	near "$(peak <table.tsv)" 0.7535733741 1e-9
}

@test "the same table, saved in other ways, gives the same raster" {
	kde --cell 0.2 points.csv -o wanted.flt
	sed 's/$/\r/' points.csv >crlf
	tr '\n' '\r' <points.csv >cr
	sed 's/[^,]*/"&"/g' points.csv >quoted
	tr ',.' ';,' <points.csv >semicolons
	tr , '\t' <points.csv >tabbed
	tr , ' ' <points.csv >blanks
	sed '1s/.*/Name,LATITUDE,Longitude,Weight/' points.csv >capitals
	sed '1s/.*/name,decimalLatitude,Lon (deg),w/' points.csv >words
	{ printf '\xef\xbb\xbfSurvey of 2026,,,\n\n'; cat points.csv; } >titled
	tail -n +2 points.csv | cut -d , -f 2- >bare
	awk -F , -v OFS=, '{ print $4, $3, $1, $2 }' points.csv >reordered
	for file in crlf cr quoted semicolons tabbed blanks capitals words titled bare reordered; do
		kde --cell 0.2 "$file" -o found.flt
		cmp wanted.flt found.flt
	done
}

@test "bad points name their line" {
	printf 'lat,lon\n10,20\n120,30\n' >swapped.csv
	refuses 1 'swapped.csv: line 3: latitude 120 .*swapped' kde swapped.csv
	printf '10 20\n500000 4000000\n' >metres.txt
	refuses 1 'line 2: .*--x and --y' kde metres.txt
	printf 'lat,lon,w\n1,2,3\n1,2,inf\n' >infinite.csv
	refuses 1 'line 3: a weight is infinite' kde infinite.csv
	printf 'a,b\n1,2\n' >unnamed.csv
	refuses 1 "no latitude and longitude among 'a', 'b'" kde unnamed.csv
	printf 'from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n' >trips.csv
	refuses 1 'more than one latitude' kde trips.csv
	refuses 2 'give --radius' kde --lat 1 --lon 2 trips.csv
	printf '1 2 1e300\n' >heavy.txt
	refuses 1 'scale the weights down' kde --radius 1km heavy.txt -o d.flt
	[ ! -e d.flt ]
	[ ! -e d.hdr ]
}

@test "an empty map comes with a warning" {
	echo lat,lon | kde "${GRID[@]}" 2>&1 | grep 'there are no points'
	echo '0 0' | kde "${GRID[@]}" 2>&1 | grep 'no weight lies within'
	echo lat,lon >none.csv
	refuses 1 'no points to choose' kde none.csv
}

@test "a grid too large for the disk is refused before the points are read" {
	[ "$(df -Pk . | awk 'NR == 2 { print $4 }')" -lt 250000000 ] || skip 'the largest grid fits this disk'
	printf 'x,y\n1,1\n2,2\n3,oops\n' >bad.csv
	for file in d.flt d.asc; do
		refuses 1 '262144 by 262144 cells is too large: it needs 274.9 GB' \
			kde --radius 3 --cell 1 --extent 0,0,262144,262144 bad.csv -o "$file"
		[ ! -e "$file" ]
	done
}

@test "options that cannot work are refused before the points are read" {
	echo 'x,oops,1,1' >>points.csv
	refuses 2 '36000000 by 18000000 cells .*GB.* too large' kde --radius 1km --cell 1e-5 --extent -180,-90,180,90 points.csv -o d.tif
	refuses 2 '36000 by 18000 cells is too large for a PNG' kde --cell 0.01 --extent -180,-90,180,90 points.csv -o d.png
	refuses 2 'needs a unit' kde --radius 500 points.csv
	refuses 2 'that of x and y is unknown' kde --x 2 --y 3 --radius 1km points.csv
	refuses 2 'per km2 needs' kde --x 2 --y 3 --radius 1 --cell 1 --extent 0,0,1,1 --per km2 points.csv
	refuses 2 'grid is flat' kde --crs 3857 --radius 1deg points.csv
	refuses 2 'not on the globe' kde --extent 48,177,52,183 points.csv
	refuses 2 'four numbers' kde --extent 1,2,3 points.csv
	refuses 2 'every needs --by' kde --every month points.csv
	refuses 2 "not in PROJ's database" kde --crs EPSG:1 points.csv
	refuses 2 'both --lat and --lon' kde --lat lat points.csv
	refuses 2 'ending must be' kde points.csv -o d.jpg
	refuses 2 'give --radius, and' kde-map --radius 1km points.csv
}

@test "no file beside a raster replaces an input" {
	cp points.csv d.hdr
	run -2 kde d.hdr -o d.flt
	cmp points.csv d.hdr
}

@test "kv-plot draws rasters, tables and streams alike" {
	kde-map "${GRID[@]}" points.csv >d.kv
	for ending in tif flt asc tsv; do kde d.kv -o "d.$ending"; done
	kde d.kv -o direct.png
	for ending in tif flt asc kv; do
		kv-plot --bare "d.$ending" -o bare.png
		cmp bare.png direct.png
		kv-plot "d.$ending" -o map.svg
		grep -q longitude map.svg
	done
	grep -q 'density per km' map.svg
	kv-plot -o table.svg <d.tsv
	grep -q density table.svg
}

@test "the recipe, alone and on nodes" {
	local recipe=(make -s -f "$ROOT/share/make/kde.mk" POINTS=points.csv RADIUS=30km CELL=0.02 'EXTENT=177,48,-177,52')
	kde "${GRID[@]}" points.csv >whole.tsv
	"${recipe[@]}"
	[ -s density.tif ]
	[ -s density.png ]
	"${recipe[@]}" OUT=nodes.tsv NODES=: MAPS=3 REDUCES=2
	same_table whole.tsv nodes.tsv
	"${recipe[@]}" OUT=nodes.tsv KERNEL=uniform
	kde "${GRID[@]}" --kernel uniform points.csv | cmp - nodes.tsv
	[ -z "$("${recipe[@]}" OUT=nodes.tsv KERNEL=uniform 2>&1)" ]
}

@test "the manual's examples" {
	run_examples kde.1
	run_examples kde-map.1
	run_examples kde-tiles.5
	run_examples sluice-kde.7 TUTORIAL
	cmp injured.tif piped.tif
}
