# shellcheck shell=bash
# Seeds: one small density in each form.
printf '50 179.9 2\n50.2 -179.8 1\n' |
	kde-map --quiet --text --radius 30km --cell 0.1 --extent 179.5,49.5,180.5,50.5 --tolerance 0.01 >stream.txt
for ending in tif flt asc; do kde stream.txt -o "d.$ending"; done
