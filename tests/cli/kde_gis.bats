#!/usr/bin/env bats
# Vector layers, coordinate systems, study areas, groups, ratios, places and radii.
load common
load kde_common

plain() { "$PYTHON" "$ROOT/tests/cli/kde_plain.py" "$@"; }

# scatter COUNT WEST SOUTH WIDTH HEIGHT: points that crowd towards the south-west.
scatter() {
	awk -v n="$1" -v x="$2" -v y="$3" -v w="$4" -v h="$5" 'BEGIN { print "x,y,weight,radius,kind,date"
		for (i = 1; i <= n; i++)
			printf "%.6f,%.6f,%d,%.2f,%s,2024-%02d-%02d\n", x + w * (i * 0.7548777 % 1) ^ 2,
				y + h * (i * 0.5698403 % 1) ^ 2, 1 + i % 3, 1 + i % 5 / 2,
				(i % 4 ? "well" : "a<&>b"), 12 - i % 3, 1 + i % 28 }'
}

# shapes WKT...: a CSV file of them.
shapes() {
	echo 'WKT,id'
	printf '"%s",1\n' "$@"
}

# through_nodes TABLE OPTION...: the table that kde-map and kv-run give.
through_nodes() {
	rm -rf job
	kv-run --work job --maps 2 --reduces 2 --map "kde-map ${*:2} --part {}" --reduce 'kde --partial' "$1" | kde
}

# in_parts TABLE OPTION...: likewise, as text.
in_parts() {
	for part in 2 1; do kde-map "${@:2}" --text --part "$part/2" "$1"; done | sort -n | kde
}

@test "each vector format gives the map of the table, from any system" {
	make_points 300
	kde "${GRID[@]}" points.csv >wanted.tsv
	ogr2ogr -a_srs EPSG:4326 -oo X_POSSIBLE_NAMES=lon -oo Y_POSSIBLE_NAMES=lat -oo AUTODETECT_TYPE=YES -select weight p.gpkg points.csv
	ogr2ogr -t_srs EPSG:32660 p.shp p.gpkg
	ogr2ogr -f GeoJSON -dim XYZ ./-p.json p.gpkg
	ogr2ogr -t_srs ESRI:54009 p.fgb p.gpkg
	ogr2ogr -lco GEOMETRY=AS_WKT wkt.csv p.gpkg
	for file in p.gpkg p.shp -p.json p.fgb; do
		kde "${GRID[@]}" --crs EPSG:4326 -- "$file" >found.tsv
		same_table wanted.tsv found.tsv 1e-8
	done
	kde "${GRID[@]}" --input-crs EPSG:4326 wkt.csv | cmp - wanted.tsv
	kde "${GRID[@]}" p.gpkg p.shp | awk -v OFMT=%.15g '{ print $1, $2, $3 / 2 }' >found.tsv
	same_table wanted.tsv found.tsv 1e-8
	in_parts p.gpkg "${GRID[@]}" >found.tsv
	same_table wanted.tsv found.tsv
	kde p.shp -o own.tif
	gdalinfo own.tif | grep 'UTM zone 60N'

	ogr2ogr -update -nln second -limit 1 p.gpkg p.shp
	refuses 2 "layers 'points', 'second'; name one with --layer" kde p.gpkg
	near "$(kde --layer second --radius 9km --counts p.gpkg | total)" 1.25 1e-5
	refuses 1 "^kde: p.fgb, as a table: .*'wieght'" kde --weight wieght p.fgb
	truncate -s 4000 p.shp
	refuses 1 'p.shp: GDAL says' kde p.shp
}

@test "only layers need GDAL, and geometry that has no density is refused" {
	shapes 'POINT (1 2)' 'LINESTRING (0 0,3 3)' >mixed.csv
	refuses 1 'package gdal-bin' env PATH="$SLUICE_BUILD/bin" kde mixed.csv
	echo '1 2' | env PATH="$SLUICE_BUILD/bin" kde --radius 1km -o map.tif
	refuses 2 'not from a pipe' kde <mixed.csv
	refuses 1 'both points and lines' kde mixed.csv
	printf 'a,b,geom\n1,2,POINT (1 2)\n' >last.csv
	refuses 2 'other columns by name' kde --weight 2 last.csv
	near "$(kde --weight b --radius 1 --counts last.csv | total)" 2 1e-5
	shapes 'POLYGON ((0 0,1 0,1 1,0 0))' >polygon.csv
	refuses 1 'polygon.csv, as a table: line 2: a polygon has no density' kde polygon.csv
	shapes 'MULTIPOINT (1 2,3 4)' 'POINT EMPTY' '' 'POINT Z (1 1 9)' >points.csv
	near "$(kde --radius 1 --counts points.csv 2>said | total)" 3 1e-5
	grep '2 rows without coordinates' said
	grep 'taken as flat' said
}

@test "any system that PROJ knows is written, read back and streamed" {
	printf 'lat,lon\n40.71,-74.01\n40.75,-73.98\n' >city.csv
	for crs in EPSG:4269 ESRI:102003 '+proj=laea +lat_0=41 +lon_0=-73 +datum=WGS84 +units=ft' \
		'+proj=tmerc +lon_0=-74 +ellps=intl +towgs84=-200,100,300'; do
		for ending in tif flt; do
			kde --crs "$crs" --radius 2km --cell 50m city.csv -o "d.$ending"
			near "$(gdallocationinfo -valonly -wgs84 "d.$ending" -74.01 40.71)" 0.2387 2e-3
			kde-map --radius 2km --grid "d.$ending" city.csv | kde -o "again.$ending"
		done
		cmp d.flt again.flt
		near "$(gdallocationinfo -valonly -wgs84 again.tif -74.01 40.71)" 0.2387 2e-3
	done
	gdal_translate -q -a_srs ESRI:102003 d.tif theirs.tif
	kde --radius 2km --grid theirs.tif city.csv 2>&1 >/dev/null | grep 'without its datum'
	refuses 2 'neither a map projection' kde --crs EPSG:4978 city.csv
	refuses 2 "not in PROJ's database" kde --crs foo city.csv
}

@test "degrees are not taken for metres" {
	printf 'X,Y\n-74.01,40.71\n-73.98,40.75\n' >exported.csv
	refuses 1 'look like degrees.*--input-crs' kde --crs EPSG:32618 --radius 2km exported.csv -o d.tif
	kde --crs EPSG:32618 --input-crs EPSG:4326 --radius 2km exported.csv -o d.tif
	near "$(gdallocationinfo -valonly -wgs84 d.tif -74.01 40.71)" 0.2387 2e-3
	refuses 1 'look like degrees' kde-map --grid d.tif --radius 2km exported.csv
	kde exported.csv 2>&1 >/dev/null | grep 'taken as flat'
}

@test "lines give their length per area" {
	printf 'x,y\n179,50\n180.5,50.2\n180.4,51\n' >vertices.csv
	shapes 'MULTILINESTRING ((179 50,180.5 50.2),(180.5 50.2,180.4 51))' >flat.csv
	shapes 'LINESTRING (179 50,-179.5 50.2,-179.6 51)' >round.csv
	kde --radius 0.3 --cell 0.05 flat.csv | plain vertices.csv --lines --radius 0.3 --error 1e-5
	kde --radius 0.3 --cell 0.05 --kernel uniform flat.csv | plain vertices.csv --lines --radius 0.3 --kernel uniform --error 1e-2
	in_parts round.csv --input-crs 4326 "${GRID[@]}" | plain vertices.csv --lines --sphere --radius 30 --error 1e-5
	near "$(kde --counts flat.csv | total)" 2.319500 1e-5
}

@test "edges are corrected as a sum over the area says, for every kernel" {
	scatter 60 0 0 10 8 | awk -F , 'NR == 1 || $1 < 3 || $1 > 5 || $2 < 2 || $2 > 4' >points.csv
	shapes 'POLYGON ((0 0,0 8,7 8,7 0,0 0),(3 2,3 4,5 4,5 2,3 2))' 'POLYGON ((6 0,10 0,10 8,6 8,6 0))' >area.csv
	local boxes=(--box 0 0 10 8 --box 5 2 3 4) edge=diggle error
	for kernel in "${KERNELS[@]}"; do
		if [ "$edge" = diggle ]; then edge=uniform; else edge=diggle; fi
		# The plain sum over small cells is the less exact of the two.
		if [ "$kernel" = uniform ]; then error=2e-3; else error=1e-4; fi
		kde --radius 3 --cell 0.5 --within area.csv --kernel "$kernel" --edge "$edge" points.csv |
			plain points.csv --radius 3 --kernel "$kernel" --edge "$edge" "${boxes[@]}" --error "$error"
	done
	kde --radius 3 --cell 0.5 --within area.csv --edge none points.csv | plain points.csv --radius 3
	in_parts points.csv --radius 1.5 --radius-column radius --cell 0.5 --within area.csv |
		plain points.csv --radius 1.5 --radius-column --edge diggle "${boxes[@]}" --error 1e-4
}

@test "uniform points read the truth at an edge and in a corner, and outside is no data" {
	awk 'BEGIN { print "x,y"; for (i = 0; i < 14400; i++) print (i % 120 + 0.5) / 4 "," (int(i / 120) + 0.5) / 4 }' >even.csv
	shapes 'POLYGON ((0 0,30 0,30 20,20 20,20 30,0 30,0 0))' >area.csv
	kde --radius 5 --cell 1 --within area.csv even.csv >whole.tsv 2>said
	grep 'left out 1600 rows outside the study area' said
	[ "$(awk 'NR > 1 && $3 > 15.99 && $3 < 16.01' whole.tsv | wc -l)" = 800 ]
	through_nodes even.csv --radius 5 --cell 1 --extent -300,0,300,300 --within area.csv >found.tsv
	same_table whole.tsv found.tsv
	near "$(kde --radius 5 --cell 0.2 --counts --within area.csv --edge diggle even.csv | total)" 12800 1e-4
	kde-map --radius 5 --cell 1 --within area.csv even.csv >d.kv
	for ending in tif flt asc; do
		kde d.kv -o "d.$ending"
		gdalinfo -stats "d.$ending" | grep 'VALID_PERCENT=88.89'
	done
	kv-cat --text d.kv | grep -v $'^1\tarea\t2\t' >cut.txt
	refuses 1 'study area .* is incomplete' kde cut.txt

	refuses 1 'no point lies in the study area' kde --x 1 --y 2 --radius 5 --within area.csv <<<'500 500'

	# On a vertex and on an edge, a kernel is a quarter, three quarters and half inside.
	printf 'x,y\n0,0\n20,20\n30,10\n' >rim.csv
	kde --radius 1 --within area.csv --at rim.csv rim.csv | awk 'NR > 1 { printf "%.6f ", 3 / 3.141592654 / $3 }' >found
	[ "$(cat found)" = '0.250000 0.750000 0.500000 ' ]
}

@test "a study area on the sphere may cross the antimeridian, hold a pole, or be projected" {
	scatter 40 178 60 5 3 >points.csv
	shapes 'MULTIPOLYGON (((178 60,180 60,180 63,178 63,178 60)),((-180 60,-177 60,-177 63,-180 63,-180 60)))' >area.csv
	local options=(--input-crs 4326 --radius 120km --cell 0.25) check=(--sphere --radius 120 --box 178 60 183 63 --error 1e-4)
	kde "${options[@]}" --within area.csv points.csv | plain points.csv "${check[@]}" --edge uniform
	ogr2ogr -s_srs EPSG:4326 -t_srs EPSG:32660 -segmentize 0.01 area.gpkg area.csv
	kde "${options[@]}" --within area.gpkg --edge diggle points.csv | plain points.csv "${check[@]}" --edge diggle
	scatter 40 -180 80 360 10 >points.csv
	shapes 'POLYGON ((-180 80,180 80,180 90,-180 90,-180 80))' >cap.csv
	kde --input-crs 4326 --radius 1500km --cell 2 --within cap.csv points.csv |
		plain points.csv --sphere --radius 1500 --box -180 80 180 90 --error 1e-4 --edge uniform
}

@test "rows without a group are left out, or kept with --keep-missing" {
	printf 'x,y,land,age\n1,1,ZA,4\n2,2,NA,-999.0\n3,3,,12\n' >points.csv
	bands() { kde --x x --y y --radius 2 --cell 1 "$@" points.csv | tail -n +2 | cut -f 4 | LC_ALL=C sort -u | xargs; }
	[ "$(bands --by land)" = ZA ]
	[ "$(bands --by land --keep-missing)" = 'NA ZA nan' ]
	[ "$(bands --by age --every 10 --missing -999)" = '0 10' ]
}

@test "each group is a named band, equal to the map of its rows" {
	scatter 3000 0 0 300 200 >points.csv
	echo '5,5,1,1,,' >>points.csv
	local options=(--radius 9 --cell 2 --extent '0,0,300,300')
	kde "${options[@]}" --by kind points.csv >groups.tsv 2>said
	grep '1 row without a group' said
	for kind in well 'a<&>b'; do
		kde "${options[@]}" --where "kind=$kind" points.csv >wanted.tsv
		awk -v kind="$kind" 'NR == 1 || $4 == kind { print $1, $2, $3 }' groups.tsv >found.tsv
		same_table wanted.tsv found.tsv
	done
	kde "${options[@]}" --by kind points.csv -o kinds.tif
	[ "$(gdalinfo kinds.tif | sed -n 's/^  Description = //p' | xargs)" = 'a<&>b well' ]
	near "$(gdallocationinfo -valonly -b 1 -geoloc kinds.tif 1 1)" "$(awk '$1 == 1 && $2 == 1 { print $3 }' wanted.tsv)" 1e-6
	for file in kinds.tif groups.tsv; do
		kv-plot "$file" -o map.svg
		grep -q '>a&lt;&amp;.*b<' map.svg
		grep -q '>well<' map.svg
	done
	kde "${options[@]}" --where kind=well points.csv -o well.png
	kv-plot --bare --select well kinds.tif -o bare.png
	cmp well.png bare.png
	refuses 2 'need a .tif or a table' kde "${options[@]}" --by kind points.csv -o d.flt
}

@test "months keep their order through layers, parts and little memory" {
	scatter 3000 0 0 300 200 >points.csv
	local options=(--radius 9 --cell 2 --extent '0,0,300,300' --by date --every month)
	kde "${options[@]}" points.csv >whole.tsv
	[ "$(cut -f 4 whole.tsv | uniq | xargs)" = 'group 2024-10 2024-11 2024-12' ]
	sed '2,$s/$/T10:00:00Z/' points.csv >times.csv
	ogr2ogr -oo X_POSSIBLE_NAMES=x -oo Y_POSSIBLE_NAMES=y -oo AUTODETECT_TYPE=YES p.gpkg times.csv
	kde "${options[@]}" p.gpkg >layer.tsv
	kde "${options[@]}" -S 300K points.csv >spilled.tsv
	in_parts points.csv "${options[@]}" >nodes.tsv
	for file in layer spilled nodes; do
		same_table whole.tsv "$file.tsv"
		cmp <(cut -f 4 whole.tsv) <(cut -f 4 "$file.tsv")
	done
	[ "$(kde --radius 9 --by x --every 50 points.csv | cut -f 4 | uniq | xargs)" = 'group 0 50 100 150 200 250' ]
}

@test "a ratio is one density over another, and its denominator counts once" {
	scatter 500 0 0 30 20 >people.csv
	local options=(--radius 4 --cell 1 --extent '0,0,50,20')
	kde "${options[@]}" people.csv >all.tsv
	kde "${options[@]}" --where kind=well people.csv >well.tsv
	awk -v OFMT=%.17g 'FNR == NR { top[$1 " " $2] = $3; next } { print $1, $2, (FNR > 1 ? top[$1 " " $2] / $3 : $3) }' well.tsv all.tsv >wanted.tsv
	in_parts people.csv "${options[@]}" --where kind=well --over people.csv >found.tsv
	same_table wanted.tsv found.tsv 1e-9
	kde "${options[@]}" --by kind --over people.csv people.csv | awk 'NR == 1 || $4 == "well" { print $1, $2, $3 }' >found.tsv
	same_table wanted.tsv found.tsv 1e-9
	awk -F , -v OFS=, '{ print $0, (NR > 1 ? $3 * 40 : "people") }' people.csv >both.csv
	kde "${options[@]}" --over-weight people both.csv -o rate.tif
	[ "$(printf '3 3\n45 3\n' | gdallocationinfo -valonly -geoloc rate.tif | cut -c 1-7 | xargs)" = '0.02500 nan' ]
	kde-map "${options[@]}" --over people.csv people.csv >one.kv
	kde-map "${options[@]}" --over people.csv both.csv >two.kv
	refuses 1 'people.csv.*twice' kde one.kv two.kv
	refuses 2 'reads the input twice' kde "${options[@]}" --over-weight people <both.csv
}

@test "--at gives exact values, one for each row" {
	scatter 400 178 60 5 3 >points.csv
	scatter 20000 178.1 60.1 5 3 >places.csv
	in_parts points.csv --input-crs 4326 --radius 90km --at places.csv --kernel gaussian >found.tsv
	plain points.csv --sphere --radius 90 --kernel gaussian <found.tsv
	[ "$(wc -l <found.tsv)" = 20001 ]
	printf 'name,lat,lon\na,0,0\nb,,\nc,50,50\n' >few.csv
	echo '0 0' | kde --radius 1km --at few.csv | cut -c 1-11 >found
	[ "$(xargs <found)" = 'x y density 0 0 0.95492 nan nan nan 50 50 0' ]
	refuses 2 'make a table' kde --at few.csv points.csv -o d.tif
}

@test "radii from a column, or adaptive, match the definition and keep the weight" {
	scatter 300 178 60 5 3 >points.csv
	kde --radius-column radius --cell 0.2 points.csv | plain points.csv --radius 1 --radius-column
	kde --input-crs 4326 --radius 20km --radius-column radius --cell 0.1 --kernel triweight points.csv |
		plain points.csv --sphere --radius 20 --radius-column --kernel triweight
	near "$(kde --adaptive --radius 0.4 --counts points.csv | total)" 600 1e-4
	in_parts points.csv --input-crs 4326 --adaptive --radius 40km --cell 0.05 --extent 178,60,183,63 |
		plain points.csv --sphere --radius 40 --adaptive
	kde --adaptive --radius 0.4 --at points.csv --kernel triangular points.csv | plain points.csv --radius 0.4 --adaptive --kernel triangular
	kde --radius-column radius --cell 0.6 points.csv 2>&1 >/dev/null | grep '60 points have a radius under two cells'
	refuses 2 'needs its unit' kde --input-crs 4326 --radius-column radius points.csv
	head -n 99 points.csv >other.csv
	for file in points other; do kde-map --adaptive --radius 1 --cell 0.1 --extent 178,60,183,63 "$file.csv" >"$file.kv"; done
	refuses 1 'kde.pilot' kde points.kv other.kv
	echo '180,61,1,-2,a,' >>points.csv
	refuses 1 'line 302: a radius of -2 is not above 0' kde --radius-column radius points.csv
}

@test "cross-validation finds the most likely radius, in any unit of weight" {
	awk 'BEGIN { print "x,y,weight,grams"; for (i = 1; i <= 500; i++) {
		r = sqrt(-2 * log(sin(i * i) ^ 2)); w = 1 + i % 3
		print 20 * (i % 2) + r * cos(i * i * i) "," r * sin(i * i * i) "," w "," w * 1000 } }' >points.csv
	chosen() { "$@" --radius cv points.csv 2>&1 >/dev/null | grep -o 'radius [0-9.]*' | cut -d ' ' -f 2; }
	radius=$(chosen kde)
	plain points.csv --best --radius "$radius"
	[ "$(chosen kde --weight grams)" = "$radius" ]
	kde --radius "$radius" --cell 0.1 --extent -5,-5,25,5 points.csv >whole.tsv
	in_parts points.csv --radius cv --cell 0.1 --extent -5,-5,25,5 >parts.tsv
	same_table whole.tsv parts.tsv
}

@test "the recipe follows a study area, with the files beside a Shapefile" {
	scatter 50 0 0 10 8 >points.csv
	shapes 'POLYGON ((0 0,10 0,0 8,0 0))' >area.csv
	ogr2ogr -select id 'my area.shp' area.csv
	local recipe=(make -s -f "$ROOT/share/make/kde.mk" POINTS=points.csv RADIUS=2 CELL=1 'WITHIN=my area.shp' BY=kind OUT=d.tsv d.tsv)
	"${recipe[@]}"
	kde --radius 2 --cell 1 --within area.csv --by kind points.csv >wanted.tsv
	same_table wanted.tsv d.tsv 1e-9
	[ -z "$("${recipe[@]}" 2>&1)" ]
	touch -d '1 second' 'my area.dbf'
	"${recipe[@]}" 2>&1 | grep 'kde: using'
}

@test "the stream of the second layout opens" {
	kde "$ROOT/tests/fixtures/v2/kde-tiles.kv" >table.tsv
	[ "$(cut -f 4 table.tsv | uniq | xargs)" = 'group a b' ]
	near "$(awk '$1 == 0.5 && $2 == 0.5 && $4 == "a" { print $3 }' table.tsv)" 0.25 1e-12
}

@test "a feature of several parts is one row where its attributes place it, and for --at" {
	printf '%s\n' WKT,east,north,people '"MULTIPOINT((0 0),(2 2),(4 4))",500,500,100' >tracts.csv
	ogr2ogr -oo KEEP_GEOM_COLUMNS=NO tracts.gpkg tracts.csv
	near "$(kde --x east --y north --weight people --radius 9 --counts tracts.gpkg | total)" 100 1e-4
	printf '%s\n' x,y 500,500 >points.csv
	refuses 1 'one point in each row' kde --radius 9 --at tracts.gpkg points.csv
}

@test "a column called WKT is not taken in place of the geometry that is named" {
	printf '%s\n' WKT,home 'POINT(5 5),POINT(500 500)' >two.csv
	[ "$(kde --geometry home --radius 9 --cell 1 two.csv | awk 'NR > 1 && $3 > 0.0116 { print int($1 / 10 + 0.5) }' | uniq)" = 50 ]
}

@test "--where compares the dates of a layer as a GIS shows them" {
	printf '%s\n' WKT,day,weight 'POINT(500 500),2024-01-05,1' 'POINT(500 500),2024-08-05,2' >days.csv
	ogr2ogr -oo AUTODETECT_TYPE=YES -oo KEEP_GEOM_COLUMNS=NO days.gpkg days.csv
	near "$(kde --where 'day!=2024-01-05' --radius 9 --counts days.gpkg | total)" 2 1e-4
	near "$(kde --where 'day<2024-06-01' --radius 9 --counts days.gpkg | total)" 1 1e-4
}

@test "--input-crs leaves a second file in the system that it has" {
	printf '%s\n' x,y 500000,0 >cases.csv
	printf '%s\n' lat,lon 0,-75 >places.csv
	printf '%s\n' WKT,weight 'POINT(-75 0),4' >people.csv
	ogr2ogr -a_srs EPSG:4326 -oo KEEP_GEOM_COLUMNS=NO people.gpkg people.csv
	near "$(kde --input-crs 32618 --radius 1km --over people.gpkg --at places.csv cases.csv | total)" 0.25 1e-9
}

@test "a layer after a table is refused, not read as a table with no rows" {
	printf '%s\n' lat,lon 0,0 >points.csv
	echo '{"type":"Feature","properties":{},"geometry":{"type":"Point","coordinates":[0,0]}}' >more.geojson
	refuses 2 'more.geojson: is a layer' kde --radius 1km points.csv more.geojson
	printf '\xef\xbb\xbf\n' | cat - more.geojson >more.json
	refuses 2 'more.json: is a layer' kde --radius 1km points.csv more.json
	gzip more.geojson
	refuses 2 'more.geojson.gz: is a layer' kde --radius 1km points.csv more.geojson.gz
	echo '[{"lat":0,"lon":0}]' >records
	refuses 2 'records: is a layer' kde --radius 1km points.csv records
}

@test "a damaged table of WKT is refused at its line, as points and as a study area" {
	printf '%s\n' x,y 1,1 >points.csv
	local square='POLYGON ((0 0,9 0,9 9,0 9,0 0))'
	for broken in 'POLYGON ((20 0,29 0,29 9,20 0' 'POLYGON ((20 0,2x9 0,29 9,20 0))' "$square $square"; do
		shapes "$square" "$broken" >area.csv
		refuses 1 'area.csv: line 3: .* is not valid WKT' kde --radius 1 --within area.csv points.csv
	done
	shapes "$square" 'LINESTRING (0 0,1 1)' >area.csv
	kde --radius 1 --within area.csv points.csv 2>&1 >/dev/null | grep 'left out 1 feature without a polygon'
	shapes 'LINESTRING (0 0,3 0 3 4)' >bad.csv
	refuses 1 'bad.csv: line 2: .* is not valid WKT' kde --radius 1 bad.csv
	shapes 'POINT (1 2)' 'POINT (1)' >bad.csv
	refuses 1 'bad.csv: line 3: .* is not valid WKT' kde --radius 1 bad.csv
	printf '%s\n' WKT,name 'POINT (1 2),a' 'POINT (3 4),b,POINT (5 6),c' >bad.csv
	refuses 1 'line 3: 4 fields' kde --radius 1 bad.csv
	printf '%s\n' WKT,name 'POINT (1 2),"a' 'POINT (3 4),b' >bad.csv
	refuses 1 'quotation mark' kde --radius 1 bad.csv
	printf '%s\n' 'name;WKT;weight' '5" pipe;POINT (1 2);1,500' 'b;POINT (3 4);2,25' >inch.csv
	near "$(kde --radius 1 --counts inch.csv | total)" 3.75 1e-4
}

@test "a study area may be compressed, and have a row of over 10 MB" {
	shapes "POLYGON ((0 0,9 0,$(printf '%10000000s' '')9 9,0 9,0 0))" | gzip -1 >area.csv.gz
	printf '%s\n' x,y 4,4 20,4 >points.csv
	near "$(kde --radius 1 --counts --within area.csv.gz points.csv | total)" 1 1e-4
}

@test "WKT is in the system of its SRID, or of the .prj file beside it" {
	printf '%s\n' lat,lon 2,1 2,1 | kde --radius 9km --cell 0.02 >wanted.tsv
	shapes 'SRID=4326;POINT(1 2)' 0101000020E6100000000000000000F03F0000000000000040 >srid.csv
	kde --radius 9km --cell 0.02 srid.csv | cmp - wanted.tsv
	shapes 'POINT(1 2)' 'POINT(1 2)' >bare.csv
	gdalsrsinfo -o wkt_esri EPSG:4326 >bare.prj
	kde --radius 9km --cell 0.02 bare.csv | cmp - wanted.tsv
	gzip bare.csv
	mv bare.prj bare.PRJ
	kde --radius 9km --cell 0.02 bare.csv.gz | cmp - wanted.tsv
	echo 'SRID=3857;POINT(1 2),1' >>srid.csv
	refuses 1 'line 4: SRID 3857 follows SRID 4326' kde srid.csv
}

@test "a long segment bends when it is projected, and does not cross the map at its edge" {
	# On a polar map a parallel is a circle; this one has a radius of 3,333,134 m.
	local polar=(--crs EPSG:3995 --radius 50km --cell 10km --counts)
	shapes 'SRID=4326;LINESTRING (0 60,90 60)' >parallel.csv
	kde "${polar[@]}" parallel.csv >found.tsv
	near "$(total <found.tsv)" 5235.67 1e-4
	awk 'NR > 1 && (sqrt($1 ^ 2 + $2 ^ 2) - 3333134) ^ 2 > 50001 ^ 2 { exit 1 }' found.tsv
	shapes 'SRID=3995;LINESTRING EMPTY' >first.csv
	near "$(kde "${polar[@]}" first.csv parallel.csv | total)" 5235.67 1e-4
	shapes 'SRID=4326;LINESTRING (179 0,-179 0)' >across.csv
	near "$(kde --crs EPSG:3857 --radius 50km --cell 10km --counts across.csv | total)" 222.639 1e-3
	shapes 'SRID=3857;LINESTRING EMPTY' >first.csv
	near "$(kde --radius 50km --cell 10km --counts first.csv across.csv | total)" 222.639 1e-3
}

@test "a study area across the edge of the map is refused, and taken on a map that holds it" {
	shapes 'SRID=4326;POLYGON ((170 0,190 0,190 10,170 10,170 0))' >area.csv
	printf '%s\n' lat,lon 5,179 5,-179 5,0 >points.csv
	local options=(--radius 100km --cell 10km --counts --within area.csv points.csv)
	refuses 1 'area.csv: crosses the edge of the map' kde --crs EPSG:3857 "${options[@]}"
	near "$(kde --crs EPSG:3832 "${options[@]}" | total)" 2 1e-4
}

@test "--every takes the order of day and month from the column, or asks for it" {
	months() { kde --radius 2 --cell 1 --by date --every "$1" days.csv | cut -f 4 | uniq | xargs; }
	printf '%s\n' x,y,date 1,1,01/01/2023 1,1,2/3/2023 >days.csv
	refuses 1 "line 3: .*'2/3/2023' may have the day or the month first" kde --radius 2 --by date --every month days.csv
	[ "$(months year)" = 'group 2023' ]
	[ "$(months month,mdy)" = 'group 2023-01 2023-02' ]
	echo '1,1,13/04/2023 12:30:00 AM' >>days.csv
	[ "$(months 12h)" = 'group 2023-01-01T00:00:00Z 2023-03-02T00:00:00Z 2023-04-13T00:00:00Z' ]
	echo '1,1,04/13/2023' >>days.csv
	refuses 1 'line 5: .*has the month first' kde --radius 2 --by date --every month days.csv
}
