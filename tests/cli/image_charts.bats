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
