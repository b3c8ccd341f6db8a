#!/usr/bin/env bats
# The chart layer, and what kv-plot does before it asks the families.
load common

gallery() {
	"$SLUICE_BUILD/tests/cli/image_gallery" "$@"
}

@test "every kind of panel is drawn as PNG, SVG and PDF" {
	gallery page.png text
	gallery page.SVG text
	gallery page.pdf text
	[ "$(od -An -tu1 -j16 -N8 page.png | xargs)" = "0 0 7 8 0 0 5 190" ] # 1800 x 1470
	grep -q 'UTC, from 2014-05-13' page.SVG
	[ "$(grep -c '<image' page.SVG)" = 4 ]
	[ "$(head -c 5 page.pdf)" = %PDF- ]
	[ -z "$(ls -A "$TMPDIR")" ]
}

# sides PNG
sides() {
	od -An -tu4 --endian=big -j16 -N8 "$1" | xargs
}

@test "a page fits the shape of its map, and takes ranges and a font size" {
	need_tool kde
	printf 'x,y\n10,5\n90,5\n' | kde --x x --y y --radius 4 --cell 1 --extent 0,0,100,20 -o wide.tif
	kv-plot wide.tif -o wide.png
	[ "$(sides wide.png)" = '960 234' ]
	kv-plot --size 490x400 --font-size 7 wide.tif -o small.png
	[ "$(sides small.png)" = '490 400' ]
	kv-plot --x-range 60,100 --y-range 2,8 wide.tif -o part.svg
	grep -q '>70<' part.svg
	run ! grep -E '>(20|40|10)<' part.svg
	refuses 2 'leaves no room' kv-plot --size 490x400 --font-size 40 wide.tif -o x.png
}

@test "a long title is broken into lines that fit a small page" {
	need_tool qnorm
	qnorm "$ROOT/tests/fixtures/v1/xpcs_sums.kv" >g2.tsv
	kv-plot --select 1 --size 490x400 --title "$(seq -s ' ' 100 125)" g2.tsv -o page.png
	"$PYTHON" -c 'import numpy, PIL.Image
page = numpy.array(PIL.Image.open("page.png").convert("L"))
assert page[:, :4].min() == page[:, -4:].min() == page[:2].min() == 255 and page[70:90].min() < 99'
	refuses 2 'logarithmic axis needs a range above 0' kv-plot --x-range 0,1 g2.tsv -o x.png
}

@test "the same chart gives the same bytes" {
	gallery a.png text
	gallery - text | cmp - a.png
}

@test "labels stay text" {
	local text shown
	# shellcheck disable=SC2016,SC1003 # nothing here is to be expanded
	for text in '`touch made`' "it's" "a''; system \"touch made\" #" '@x $y 50% %s a_b^c {d}' 'C:\' \
		'<b> & "q"' $'two\nlines' 'Å μ 日本' $'caf\xe9' 'a[b[0]]>1' $'\xef\xbf\xbf'; do
		gallery page.svg "$text"
		shown=${text//\'/’} shown=${shown//$'\n'/ } shown=${shown//$'\xe9'/?}
		shown=${shown//]]>/]]$'\xe2\x81\xa0'>} shown=${shown//$'\xef\xbf\xbf'/???}
		# The title, caption, panel, axes, legend, label, note, tick and two colour bars.
		"$PYTHON" - "$shown" <<-'END'
			import os, sys, xml.etree.ElementTree as tree
			texts = ["".join(node.itertext()).strip()
			         for node in tree.parse("page.svg").iterfind(".//{*}text")]
			assert texts.count(os.fsencode(sys.argv[1]).decode()) == 12, texts
		END
		[ ! -e made ]
	done
}

@test "gnuplot never sees the name of the output, nor a start-up file" {
	echo 'system "touch made"' >.gnuplot
	HOME=$PWD gallery "| touch made '.png" text
	[ -s "| touch made '.png" ]
	[ ! -e made ]
}

@test "a missing or failing gnuplot is named, and the old picture stays" {
	echo old >page.png
	mkdir bin
	refuses 1 'need gnuplot' env PATH="$PWD/bin" "$SLUICE_BUILD/tests/cli/image_gallery" page.png text
	printf '#!/bin/sh\necho "no fonts" >&2\nexit 1\n' >bin/gnuplot
	chmod +x bin/gnuplot
	PATH=$PWD/bin:$PATH refuses 1 'gnuplot failed: no fonts' gallery page.png text
	[ "$(cat page.png)" = old ]
	refuses 1 'must end in .png, .svg or .pdf' gallery page.jpg text
}

@test "kv-plot refuses what has no picture" {
	printf 'colour\tshape\nred\tround\n' >things.tsv
	refuses 1 'things.tsv: not a result' kv-plot things.tsv -o out.png
	refuses 1 'stdin: not a result' kv-plot -o out.png <things.tsv
	refuses 1 'stdin: is empty' kv-plot -o out.png </dev/null
	refuses 1 'absent.tsv: No such file' kv-plot absent.tsv -o out.png
	refuses 2 'width and a height' kv-plot --size 800x things.tsv
	refuses 2 'lower and a higher' kv-plot --range 2,1 things.tsv
	refuses 2 'above 0' kv-plot --range 0,1 --stretch log things.tsv
	refuses 2 'ocean' kv-plot --palette rainbow things.tsv
	refuses 2 'only PNG' kv-plot --bare things.tsv -o out.svg
	[ ! -e out.png ]
}
