#!/usr/bin/env bats
# Compressed and binary tables, as other programs write them.
load common

PACKERS=(gzip zstd xz bzip2)

dump() {
	"$SLUICE_BUILD/tests/cli/table_dump" "$@"
}

write_text() {
	awk -v rows="$1" 'BEGIN { print "id,x"; for (i = 1; i <= rows; i++) print i "," i * i % 1009 }'
}

write_binary() {
	(cd "$BATS_FILE_TMPDIR" && { [ -e cube.npy ] || "$PYTHON" "$BATS_TEST_DIRNAME/table_forms.py"; })
	cp "$BATS_FILE_TMPDIR"/*.{fits,h5,npy,tsv} .
}

@test "compressed text is read from files and pipes, and may be joined by cat" {
	write_text 60000 >table
	dump table >wanted
	for packer in "${PACKERS[@]}"; do
		"$packer" -1 <table >packed
		dump -j 2 packed | cmp - wanted
		dump < <(cat packed) | cmp - wanted
		{ head -n 100 table | "$packer"; tail -n +101 table | "$packer" -1; } | dump | cmp - wanted
		refuses 1 "no column 'y'" dump --where y=1 packed
		refuses 1 'holds no table' dump <("$packer" </dev/null)
	done
}

@test "gzip of many members with long headers, as bgzip writes" {
	write_text 60000 >table
	"$PYTHON" - <<-'END'
		import gzip
		text = open("table", "rb").read()
		with open("packed", "wb") as file:
		    for at in range(0, len(text), 500):
		        gzip.GzipFile("n" * 900, "wb", 1, file).write(text[at:at + 500])
	END
	dump packed | cmp - <(dump table)
}

@test "a cut or damaged compressed file is an error" {
	local size
	write_text 30000 >table
	for packer in "${PACKERS[@]}"; do
		"$packer" -1 <table >packed
		size=$(wc -c <packed)
		for kept in 12 300 $((size / 2)) $((size - 1)); do
			head -c "$kept" packed >short
			refuses 1 'short: the compressed data are cut short' dump short
		done
		{ cat packed; head -c 3 packed; } >short
		refuses 1 'cut short' dump short
		flip_bit packed $((size - 6))
		refuses 1 'damaged' dump packed
	done
}

@test "--part shares compressed files out whole" {
	write_text 2000 >plain
	gzip <plain >one
	write_text 3000 | xz >two
	dump one plain two | tail -n +2 >whole
	for i in 1 2 3 4 5 6 7; do dump --part "$i/7" one plain two | tail -n +2; done | cmp - whole
	[ "$(dump --part 1/7 one | wc -l)" = 2001 ]
	for i in 1 2 3; do kv-cat --part "$i/3" one plain two; done | kv-cat --tsv | tail -n +2 | cut -f 2,3 | cmp - whole
}

@test "FITS, HDF5 and .npy tables give the values that were written" {
	write_binary
	for file in binary.fits ascii.fits table.h5 plain.npy C.npy F.npy; do
		dump "$file" | diff - "$file.tsv"
		dump --load "$file" | diff - "$file.tsv"
		gzip <"$file" | dump | diff - "$file.tsv"
		for i in 1 2 3; do dump --chunk 999 -j 2 --part "$i/3" "$file" | tail -n +2; done |
			diff - <(tail -n +2 "$file.tsv")
		head -c $(($(wc -c <"$file") * 3 / 4)) "$file" >short
		refuses 1 'short: .*cut short' dump short
	done
}

@test "binary tables take the options of text, and mix with it" {
	write_binary
	local picks=(--where 'x>0' --where 'name=star 3' --missing 103.5)
	dump "${picks[@]}" binary.fits.tsv binary.fits.tsv >wanted
	[ "$(wc -l <wanted)" -gt 20 ]
	dump "${picks[@]}" binary.fits binary.fits.tsv | diff - wanted
	[ "$(dump --verbatim --where id=9223372036854775810 ids.fits | xargs)" = 'id 9223372036854775810' ]
	refuses 1 "row 1: column 'name': --where cannot compare" dump --where 'name<1' binary.fits
	kv-cat table.h5 | kv-cat --tsv | cut -f 2- | diff - table.h5.tsv
	kv-cat F.npy | kv-cat --tsv | cut -f 2- | diff - F.npy.tsv
}

@test "one of several tables must be named" {
	write_binary
	refuses 1 "has the tables 1 '', 2 'EVENTS'; name one with --from" dump two.fits
	dump --from events two.fits | diff - binary.fits.tsv
	kv-cat --tsv --from 1 two.fits | diff - ascii.fits.tsv
	refuses 1 'has the tables /a, /b' dump two.h5
	refuses 1 "has no table 'c'" dump --from c two.h5
	[ "$(dump --from b two.h5 | xargs)" = 'v n 1.5 7 nan 0' ]
	refuses 1 'holds no table' dump image.fits
	refuses 1 'has 3 axes' dump cube.npy
}

@test "a virtual data set that lacks its source does not read as zeros" {
	write_binary
	refuses 1 'absent.h5: No such file' dump virtual.h5
	refuses 1 'absent.h5: No such file' kv-cat --dataset array virtual.h5
}

@test "other forms are refused by name" {
	refuses 1 'is Parquet; convert it with .*read_parquet' kv-cat <(printf 'PAR1\25\4')
	refuses 1 'is Arrow; convert it with .*read_ipc' dump <(printf 'ARROW1\0\0')
	refuses 1 'workbook; convert it with ssconvert' dump <(printf 'PK\3\4\24\0')
	refuses 1 'holds a stream' dump <(write_text 3 | kv-cat --text | gzip)
	[ "$(printf 'BZh1,PAR1\n1,2\n' | dump | xargs)" = 'BZh1 PAR1 1 2' ]
}
