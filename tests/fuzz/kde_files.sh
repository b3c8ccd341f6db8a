# shellcheck shell=bash
# Seeds: one small density in each form.
printf '50 179.9 2\n50.2 -179.8 1\n' |
	kde-map --quiet --text --radius 30km --cell 0.1 --extent 179.5,49.5,180.5,50.5 --tolerance 0.01 >stream.txt
for ending in tif flt asc; do kde stream.txt -o "d.$ending"; done
echo 'POLYGON ((0 0,4 0,4 4,0 4,0 0),(2 2,3 2,3 3,2 2))' >polygon.wkt
printf 'wkt,id\n"%s",1\n' "$(cat polygon.wkt)" >area.csv
printf 'x,y,kind\n1,1,a\n3,1,b\n' |
	kde-map --quiet --text --radius 2 --cell 1 --within area.csv --by kind >bands.txt
kde bands.txt -o bands.tif
