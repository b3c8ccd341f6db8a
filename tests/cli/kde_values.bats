#!/usr/bin/env bats
# The numbers that kde gives, and the choices that it makes.
load common
load kde_common

@test "the check case, with a point outside the extent" {
	printf '1.2 1.7 2\n2.9 0.4 1\n-0.5 2.5 3\n' |
		kde --x 1 --y 2 --weight 3 --radius 1.5 --cell 1 --extent 0,0,4,3 2>warning |
		awk 'NR > 1 { printf "%s,%s=%.10f ", $1, $2, $3 }' >found
	[ "$(cat found)" = "0.5,2.5=0.6032996698 1.5,2.5=0.3873833935 0.5,1.5=0.5117521747 \
1.5,1.5=0.7535733741 2.5,1.5=0.1102594008 3.5,1.5=0.0387651665 0.5,0.5=0.0171693471 \
1.5,0.5=0.0934924603 2.5,0.5=0.3627024570 3.5,0.5=0.2963053726 " ]
	grep 'under two cells' warning
}

@test "every kernel matches the definition, at every vector level" {
	make_points 1000
	for kernel in "${KERNELS[@]}"; do
		matches_definition points.csv '2 3 4' "${GRID[@]}" --kernel "$kernel"
		SLUICE_CPU=plain kde "${GRID[@]}" --kernel "$kernel" points.csv >plain.tsv
		same_table table.tsv plain.tsv 1e-10
	done
}

@test "one point integrates to its weight, on the plane, at 70 N and on the pole" {
	for kernel in "${KERNELS[@]}"; do
		near "$(echo '0.3 0.1 7' | kde --x 1 --y 2 --weight 3 --radius 30 --cell 0.5 --counts --kernel "$kernel" | total)" 7 2e-3
		near "$(echo '70 10 -7' | kde --radius 900km --cell 0.2 --counts --kernel "$kernel" | total)" -7 2e-3
		near "$(echo '89.3 10 7' | kde --radius 30deg --cell 1 --counts --kernel "$kernel" | total)" 7 1e-2
	done
}

@test "a blob is round, and peaks on its point" {
	printf 'x,y\n2050,7450\n' | kde --radius 1500 --cell 100 --extent 0,0,5000,10000 >blob.tsv
	[ "$(sort -gk3 blob.tsv | tail -n 1 | cut -f 1,2)" = $'2050\t7450' ]
	awk 'NR > 1 && ($1 - 2050) ^ 2 + ($2 - 7450) ^ 2 >= 1500 ^ 2 { exit 1 }' blob.tsv
	[ "$(grep -cE $'^(2550\t7450|2050\t6950|1750\t7850)\t' blob.tsv)" = 3 ]
	[ "$(grep -E $'^(2550\t7450|2050\t6950|1750\t7850)\t' blob.tsv | cut -f 3 | uniq | wc -l)" = 1 ]
}

@test "a centre at exactly the radius is outside" {
	for radius in 5 25; do
		for copies in 1 500; do
			awk -v n="$copies" 'BEGIN { while (n--) print 0, 0 }' |
				kde --x 1 --y 2 --kernel uniform --radius "$radius" --cell 1 --extent -30.5,-30.5,30.5,30.5 >disc.tsv
			[ "$(($(wc -l <disc.tsv) - 1))" = "$((radius == 5 ? 69 : 1941))" ]
		done
	done
}

@test "a point at 179.9 feeds the cells at -179.9" {
	echo '0.05 179.95' | kde --radius 50km --cell 0.1 --extent -180,-1,180,1 >both.tsv
	near "$(awk '$1 < -179.9' both.tsv | cat <(echo) - | peak)" \
		"$(awk '$1 > 179.8 && $1 < 179.9' both.tsv | cat <(echo) - | peak)" 1e-9
	grep -q '^-179.95' both.tsv
}

@test "peaks are equal at latitudes 0 and 70, in the unit asked for" {
	local wanted
	wanted=$(awk 'BEGIN { printf "%.15g", 3 / 3.14159265358979 / 4 }')
	near "$(echo '0 0' | kde --radius 2km --cell 0.002 --extent -0.101,-0.101,0.1,0.1 | peak)" "$wanted" 1e-7
	near "$(echo '70 0' | kde --radius 2km --cell 0.002 --extent -0.101,69.899,0.1,70.1 | peak)" "$wanted" 1e-7
	near "$(echo '0 0' | kde --radius 2mi --per mi2 --cell 0.002 --extent -0.101,-0.101,0.1,0.1 | peak)" "$wanted" 1e-7
	near "$(echo '0 0' | kde --radius 200m --per ha --cell 0.0002 --extent -0.0101,-0.0101,0.01,0.01 | peak)" "$wanted" 1e-7
}

@test "a small extent is a crop of a large one" {
	make_points
	kde --radius 30km --cell 0.03125 --extent 177,48,183,52 points.csv |
		awk 'NR == 1 || ($1 > 179 && $1 < 180.5 && $2 > 49.5 && $2 < 50)' >crop.tsv
	kde --radius 30km --cell 0.03125 --extent 179,49.5,180.5,50 points.csv >small.tsv
	same_table crop.tsv small.tsv
}

@test "a weight of 3 is three points, also on a million cells" {
	make_points 2305
	awk -F , -v OFS=, 'NR > 1 { $4 = 3 } 1' points.csv >heavy.csv
	kde --radius 20km --cell 0.005 --extent 177,48,183,52.5 heavy.csv >heavy.tsv
	kde --radius 20km --cell 0.005 --extent 177,48,183,52.5 --weight none heavy.csv heavy.csv heavy.csv >many.tsv
	same_table heavy.tsv many.tsv
}

@test "a projected grid matches points that GDAL projected" {
	make_points 500
	{ echo x,y,weight; awk -F , 'NR > 1 { print $3, $2, $4 }' points.csv |
		gdaltransform -s_srs EPSG:4326 -t_srs EPSG:32660 | tr ' ' ,; } >metres.csv
	matches_definition metres.csv '2 1 3' --crs EPSG:32660 --radius 20km --cell 2km
	kde --crs EPSG:32660 --radius 20000 --cell 2000 points.csv >projected.tsv
	same_table table.tsv projected.tsv 1e-9
}

@test "a grid in feet has its lengths and areas converted, and Mercator gets a warning" {
	near "$(echo '1000000 200000' | kde --x 1 --y 2 --crs EPSG:2263 --radius 1km --cell 100 --extent 999950,199950,1000050,200050 | peak)" 0.954929658551372 1e-12
	echo '60 10' | kde --crs EPSG:3857 --radius 1km -o map.tif 2>&1 | grep 'areas here at 4'
}

@test "the default radius follows ArcGIS's rule" {
	# About (0, 0): the standard distance is sqrt(84 / 16), the median 1, and n is 16.
	printf 'x,y,weight\n1,0,6\n-1,0,6\n0,4.242640687119285,2\n0,-4.242640687119285,2\n' | kde -o map.tif 2>said
	near "$(grep -o 'radius [0-9.]* --' said | cut -d ' ' -f 2)" "$(awk 'BEGIN { print 0.9 / sqrt(log(2)) * 16 ^ -0.2 }')" 1e-5
	printf '0,-1\n0,1\n' | kde -o map.tif 2>said
	near "$(grep -o 'radius [0-9.]*' said | cut -d ' ' -f 2)" "$(awk 'BEGIN { print 0.9 * 111.195080 * 2 ^ -0.2 }')" 1e-5
}

@test "defaults span the antimeridian, leave strays outside, and can be repeated" {
	make_points
	printf 'a,0,0,1\nb,0,0,1\nc,,,1\nd,50,180,NA\n' >>points.csv
	kde points.csv -o first.flt 2>said
	grep 'leaves outside 2 of 3002 points' said
	grep '1 row without coordinates' said
	grep '1 row without a weight' said
	grep -E 'using.* --extent -180,48\.[0-9]+,180,51\.' said
	grep -E -- 'compact one give --extent 177\.[0-9]+,48\.[0-9]+,181\.[0-9]+,51\.' said
	grep -E '^NROWS 25[01]$' first.hdr
	eval "kde $(sed -n 's/^kde: using//p' said) points.csv -o again.flt"
	cmp first.flt again.flt
	cmp first.hdr again.hdr
}

@test "a default grid puts every point where GDAL looks for it" {
	for places in '-179.9 52\n179.8 51\n-170 55' '-179.99 10\n-179 11' '200 10\n201 11' '179 0\n179.99 1'; do
		printf 'lon lat\n%b\n' "$places" >places.txt
		kde places.txt -o map.tif
		awk 'NR > 1 { print ($1 > 180 ? $1 - 360 : $1), $2 }' places.txt | gdallocationinfo -valonly -wgs84 map.tif >values
		[ "$(awk '$1 > 0' values | wc -l)" = "$(($(wc -l <places.txt) - 1))" ]
	done
}

@test "a default grid goes round the Earth exactly once" {
	printf '0 179.99\n3 -179.99\n40 -60\n-40 60\n0 0\n' >world.txt
	near "$(kde --counts world.txt | total)" 5 2e-5
	near "$(kde --counts --cell 0.7 world.txt | total)" 5 2e-5
	kde --cell 0.7 --extent -180,-90,180,90 world.txt 2>&1 >/dev/null | grep 'fail to meet by 0.29'
}

@test "no default leaves the radius under two cells, and weights get a warning" {
	printf 'x,y,weight\n0,0,4e8\n3,1,1e8\n100,100,1e8\n40,70,4e8\n' >heavy.csv
	near "$(kde --counts heavy.csv 2>said | total)" 1e9 3e-3
	grep 'depends on the unit of the weights.* 47.8 times' said
	near "$(kde --counts --cell 5 heavy.csv 2>said | total)" 1e9 1.5e-2
	grep -- '--radius 10.01 ' said
	near "$(kde --counts --radius 0.3 heavy.csv | total)" 1e9 3e-3
	kde --weight none heavy.csv 2>said >/dev/null
	run -1 grep 'unit of the weights' said
	refuses 2 'a cell of 100 degrees .* with a unit' kde --radius 1km --cell 100 <<<'40 -74'
}

@test "defaults need no second look at a pipe, however long" {
	make_points 400000
	kde --radius 10km --cell 0.02 --counts < <(cat points.csv) >table.tsv
	near "$(total <table.tsv)" "$(awk -F , '{ sum += $4 } END { print sum }' points.csv)" 1e-4
}

@test "a tolerance is kept, and its bound is stated" {
	make_points 60000
	local fine=(--radius 60km --cell 0.01 --extent '177,48,183,52') bound
	kde "${fine[@]}" points.csv >exact.tsv
	kde "${fine[@]}" --tolerance 1e-3 points.csv >near.tsv 2>said
	bound=$(sed -n 's/.*off by more than \(.*\) of the peak/\1/p' said)
	awk -v bound="$bound" 'BEGIN { exit !(bound > 0 && bound <= 1e-3) }'
	same_table exact.tsv near.tsv "$bound"
	for part in 1 2 3; do kde-map "${fine[@]}" --tolerance 1e-3 --part "$part/3" points.csv; done |
		kv-sort | kde >parts.tsv 2>said
	grep 'no cell is off by more' said
	same_table exact.tsv parts.tsv 1e-3
}

@test "real files match the definition" {
	need_data points
	local folder=$DATA/points
	matches_definition "$folder/earthquakes-23k.csv" '2 3 4' --weight Magnitude --cell 2
	matches_definition "$folder/earthquake.csv" '7 8' --lat 7 --lon 8 --cell 1.5 --kernel triweight
	matches_definition "$folder/volcano_db.csv" '5 6 7' --weight Elev --radius 3000km --cell 1.3
	matches_definition "$folder/2014_us_cities.csv" '3 4 2' --weight pop --cell 0.5 --kernel gaussian
	matches_definition "$folder/airports.csv" '6 7' --cell 1.5 --kernel epanechnikov
	matches_definition "$folder/nyc_crashes_202301.csv" '5 6 11' --weight 'number of persons injured'
}

@test "real files keep their weight and their place on a default grid" {
	need_data points
	near "$(kde --counts "$DATA/points/earthquakes-23k.csv" | total)" 23412 2e-5
	near "$(kde --counts --weight pop "$DATA/points/2014_us_cities.csv" | total)" 157766145 2e-3
	kde "$DATA/points/airports.csv" -o airports.tif
	gdallocationinfo -valonly -wgs84 airports.tif -87.9 41.98 | awk '$1 > 1e-4' | grep .
}

@test "New York's crashes give a map of New York" {
	need_data points/nyc_crashes_202301.csv
	kde "$DATA/points/nyc_crashes_202301.csv" -o map.png 2>said
	grep '480 rows without coordinates' said
	grep 'outside 81 of 6764' said
	grep -E -- '--extent -74\.2[0-9]*,40\.4[0-9]*,-73\.6[0-9]*,40\.9' said
	near "$(kde --counts --weight 11 "$DATA/points/nyc_crashes_202301.csv" | total)" 3311 1e-4
}
