# Names stay text in every recipe.
# shellcheck disable=SC2016 # the dollars and backquotes are parts of names
load common

# Beside each odd name lies a decoy, "b1", which a pattern or a lost $x would find.
NAMES=('b[1]' 'b$x1' "-it's \"a\"  \`>RAN\` & é" 'b?' 'a:b;c=d%e#f|g(h),i')

recipe() {
	make -f "$ROOT/share/make/$1.mk" "${@:2}"
}

# Each of these gets a name, and runs one recipe on the files and settings that start with it.
# INPUT and OUTPUT are the endings of a file that it reads and of one that it makes.
with_stat() {
	INPUT=.csv OUTPUT=.tsv
	recipe stat TABLES="$1.csv" NAME="$1" "${@:2}"
}

with_kde() {
	INPUT=.csv OUTPUT=.flt
	recipe kde POINTS="$1.csv" OUT="$1.flt" RADIUS=30km CELL=0.1 EXTENT=7,49,10,52 "${@:2}"
}

with_xpcs() {
	INPUT=.imm OUTPUT=/$1_fits.tsv
	recipe xpcs fits RUNS="$1.imm" QMAP="$1.qmap" OUT="$1" "${@:2}"
}

with_coadd() {
	INPUT=.fits OUTPUT=/$1-1-1.fits
	recipe coadd IMAGES="$1.fits" GRID="$1.fits" OUT="$1" NAME="$1" SKY=none "${@:2}"
}

with_ndb() {
	INPUT='' OUTPUT=.ndb
	recipe ndb index FRAMES="$1.frames" DB="$1.ndb" "${@:2}"
}

setup() {
	enter_sandbox
	printf 'lat,lon\n50,8\n50.5,8.5\n51,9.1\n' >plain.csv
}

# check RECIPE ENDING...: the inputs are plain.ENDING.
check() {
	local name ending
	for ending in "${@:2}"; do echo decoy >"b1$ending"; done
	"with_$1" plain
	echo decoy >"b1${OUTPUT##*/*}"
	[ -s "plain$OUTPUT" ]
	for name in "${NAMES[@]}"; do
		for ending in "${@:2}"; do cp -R -- "plain$ending" "$name$ending"; done
		"with_$1" "$name"
		[ -s "$name$OUTPUT" ]
		[ -n "$INPUT" ] || continue
		touch stamp
		"with_$1" "$name"
		[ ! "$name$OUTPUT" -nt stamp ]
		cp -- "other$INPUT" "$name$INPUT"
		"with_$1" "$name"
		[ "$name$OUTPUT" -nt stamp ]
	done
	name="${NAMES[0]}${NAMES[1]}${NAMES[2]}"
	for ending in "${@:2}"; do cp -R -- "plain$ending" "$name$ending"; done
	"with_$1" "$name" NODES=: MAPS=1 REDUCES=1
	[ -s "$name$OUTPUT" ]
	[ -z "$(find . -name RAN -o -name '*\\*')" ]
	[ "$(cat b1* | sort -u)" = decoy ]
}

@test "stat.mk" {
	head -n 3 plain.csv >other.csv
	check stat .csv
}

@test "kde.mk" {
	head -n 3 plain.csv >other.csv
	check kde .csv
}

@test "xpcs.mk" {
	xpcs-sim --quiet --shape 32x32 --frames 200 --bins 3 --photons 2 --diffusion 9e-13m2/s --qmap plain.qmap -o plain.imm
	xpcs-sim --quiet --shape 32x32 --frames 200 --photons 2 --diffusion 9e-13m2/s --seed 2 -o other.imm
	check xpcs .imm .qmap
}

@test "coadd.mk" {
	coadd-sim -n 2 --size 40 --dither 3 -o f
	mv f001.fits plain.fits
	mv f002.fits other.fits
	check coadd .fits
}

@test "ndb.mk" {
	ndb-sim --files 1 --frames 20 -o plain.frames
	check ndb .frames
}

@test "lists, goals, and make's own functions" {
	cp plain.csv 'two words.csv'
	head -n 3 plain.csv >'$(shell>RAN).csv'
	sed -i 2d plain.csv
	recipe stat TABLES='two\ words.csv plain.csv $(shell>RAN).csv' NAME='a [1]' 'a [1].tsv'
	[ "$(awk '$1 == "lat" { print $2 }' 'a [1].tsv')" = 7 ]
	recipe stat TABLES='$(wildcard p*.csv)' NAME='$(ENGINE)-$$' 'descriptive-$.tsv'
	[ "$(awk '$1 == "lat" { print $2 }' 'descriptive-$.tsv')" = 2 ]
	[ ! -e RAN ]
}
