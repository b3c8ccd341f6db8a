#!/usr/bin/env bats
# The reader of users' tables, seen through table_dump.
load common

dump() {
	"$SLUICE_BUILD/tests/cli/table_dump" "$@"
}

# reads TEXT WANTED [OPTION]...: both with printf's escapes; WANTED has | for tabs and / for line ends.
reads() {
	local found
	printf '%b' "$1" >table
	found=$(dump "${@:3}" table | tr '\t\n' '|/')
	[ "$found" = "$2/" ] || { echo "$1 gave $found" && return 1; }
	[ "$(dump --load "${@:3}" - <table | tr '\t\n' '|/')" = "$found" ]
	[ "$(SLUICE_CPU=plain dump --chunk 3 "${@:3}" table | tr '\t\n' '|/')" = "$found" ]
}

# rejects TEXT PATTERN [OPTION]...
rejects() {
	printf '%b' "$1" >table
	refuses 1 "$2" dump "${@:3}" table
}

# warns TEXT PATTERN WANTED [OPTION]...
warns() {
	reads "$1" "${@:3}"
	refuses 0 "$2" dump "${@:4}" table
}

# is_quiet TEXT [OPTION]...
is_quiet() {
	printf '%b' "$1" >table
	dump "${@:2}" table 2>messages >/dev/null
	diff /dev/null messages
}

@test "one table, saved in many ways" {
	local text
	for text in \
		'name,x,y\nNew York,1.5,-2\nb,3,4e2\n' \
		'name\tx\ty\r\nNew York\t1.5\t-2\r\nb\t3\t400' \
		'name,x,y\rNew York,1.5,-2\rb,3,400\r' \
		'\xef\xbb\xbf"name","x","y"\n"New York","1.5","-2"\n"b","3","400"\n' \
		'name;x;y\nNew York;1,5;-2\nb;3;400\n' \
		'sep=;\nname;x;y\nNew York;1,500;-2\nb;3;400\n' \
		'name,x,y\nNew York,"1,5",-2\nb,3,400\n' \
		'name | x | y\nNew York | 1.5 | -2\nb | 3 | +400\n' \
		'name        x     y\nNew York  1.5    -2\nb           3   400\n' \
		'name x y\n"New York" 1.5 \xe2\x88\x922\nb 3 400\n' \
		'Survey, spring\n\nname,x,y\n\nNew York,1.5,-2\n,,\nb,3,400\n\n\n' \
		'Survey,,\nMade,today,\n,,\nname,x,y\nNew York,1.5,-2\nb,3,400\n' \
		'# made today\n# name,x,y\nNew York,1.5,-2\n# a remark\nb,3,400\n' \
		'name,x,y,\nNew York,1.5,-2,\nb,3,400,\n' \
		'name,x,y\nNew York,1.5,-2,\nb,3,400,\n' \
		'name,x,y\nNew York,1.5,-2\nname,x,y\nb,3,400\n'; do
		reads "$text" 'name|x|y/New York|1.5|-2/b|3|400'
	done
}

@test "tables without a header lose no row" {
	reads '1,2\n3,4\n' '1|2/1|2/3|4'
	reads '  1.5  2\n -3    4\n' '1|2/1.5|2/-3|4'
	reads '1,5 2,5\n3,5 4\n' '1|2/1.5|2.5/3.5|4'
	reads '1,5;2,5\n3,5;4,5\n' '1|2/1.5|2.5/3.5|4.5'
	reads 'a,1\nb,2\n' '1|2/a|1/b|2'
	reads 'NA,1\n2,3\n' '1|2/nan|1/2|3'
	reads 'a,NA\nb,2\n' '1|2/a|nan/b|2'
	reads '7\n' '1/7'
	reads '2020-01-01T00:00Z 2020-01-02\n' '1|2/2020-01-01T00:00Z|2020-01-02'
	reads 'a,b\nc,d\n' '1|2/a|b/c|d' --no-header
}

@test "one column, only words, only a header, and R's row names" {
	reads 'city\nNew York\nLos Angeles\nRome\n' 'city/New York/Los Angeles/Rome'
	reads 'x\n1\nNA\n""\n2\n' 'x/1/nan/nan/2'
	reads 'a,b\nc,d\n' 'a|b/c|d'
	reads 'id,tags\n1,a;b\n2,c;d\n' 'id|tags/1|a;b/2|c;d'
	reads 'a,b\n' 'a|b'
	reads '"x" "y"\n"r" 1 2\n"s" 3 4\n' '1|x|y/r|1|2/s|3|4'
	reads ',x\n0,5\n1,6\n' '1|x/0|5/1|6'
}

@test "fields come back unchanged" {
	reads 'a,b\n" x ""y"", z", 1.50\n5" pipe,2\n#7,3\n' 'a|b/" x ""y"", z"| 1.50/"5"" pipe"|2/"#7"|3' --verbatim
	reads 'a\tb\n"two\nlines"\t1\n\xe9\t2\n' $'a|b/"two/lines"|1/\xe9|2' --verbatim
	reads 'a\tb\n"open\t1\nc\t2\n' 'a|b/"""open"|1/c|2' --no-quotes
}

@test "missing values and marked thousands" {
	reads 'a,b\n1,1\n2,\n3,n/a\n4,None\n#N/A,NULL\n' 'a|b/1|1/2|nan/3|nan/4|nan/nan|nan'
	reads 'a,b\n1,-999.0\n2,?\n3,4\n' 'a|b/1|nan/2|nan/3|4' --missing -999 --missing '?'
	reads 'a\tb\n1,234.5\t1,234,567\n' 'a|b/1234.5|1234567'
	reads 'a;b\n1.234,5;2\n' 'a|b/1234.5|2'
}

@test "an ambiguous file names the option that settles it" {
	rejects 'a\tb\n1,234\t2\n' "line 2: column 'a': '1,234' .*--decimal"
	reads 'a\tb\n1,234\t2\n' 'a|b/1234|2' --decimal point
	reads 'a\tb\n1,234\t2\n' 'a|b/1.234|2' --decimal comma
	rejects 'a;b\n1,5;1.234\n2,5;2\n' "line 2: column 'b'.*--decimal"
	rejects 'x\n1,5\n2,5\n' '--decimal comma or --separator comma'
	reads 'x\n1,5\n2,5\n' 'x/1.5/2.5' --decimal comma
	rejects 'x,2020\n1,2\n3,4\n' 'line 1: .*--header or --no-header'
	reads 'x,2020\n1,2\n3,4\n' 'x|2020/1|2/3|4' --header
	rejects 'a,b,c\n1,2,3\n4,5\n6,7,8\n' 'line 3: 2 fields in a table of 3.*--pad'
	reads 'a,b,c\n1,2\n4,5\n6,7,8\n' 'a|b|c/1|2|nan/4|5|nan/6|7|8' --pad
	reads '5,6\na,b\n1,2\n' 'a|b/1|2' --skip 1
}

@test "bad input is refused with its place" {
	rejects '' 'holds no table'
	rejects 'a,b\r1,2\r3,oops\r5,6\r' "line 3: column 'b': 'oops' is not a number"
	rejects 'a,b\n"x\n""y""\n",1\nz,2\nz,3\nz,4x\n' "line 7: column 'b'"
	rejects 'a,b\n1,2\n3,4,5\n6,7\n' 'line 3: 3 fields'
	rejects '1,2\n3,4,5\n6,7,8\n' 'line 1: 2 fields'
	rejects 'a,b\n1,2\n"3,4\n5,6\n' 'line 3: a quotation mark is never closed'
	rejects 'a,b\nx,2\n"y,4\nz "q" r,6\n' 'line 3: a quotation runs on'
	rejects '\xff\xfea\0' 'UTF-16.*iconv'
	rejects 'a,b\n1,2\n' "no column 'c'; it has 'a', 'b'" --where c=1
	rejects 'a,a\n1,2\n' "2 columns are named 'a'" --where a=1
	{ printf 'a,b\n1,2\n"'; head -c 40000000 /dev/zero | tr '\0' x; } >long
	refuses 1 'line 3: a row of over 16 MiB' dump long
}

@test "a row of sums must be left out or kept by name" {
	rejects 'a,b\nx,1\ny,2\nTotal,3\n' "line 4: .*--where 'a!=Total'.*--keep-total"
	rejects 'a,b\nx,1\ny,2\n"Sum: ",3\nMean,1.5\n' "line 4: .*--where 'a!=Sum:'"
	rejects 'a,b,c\nx,u,1\ny,v,2\n,TOTAL ,3\n' "line 4: .*--where 'b!=TOTAL'"
	rejects 'a  b\nx  1\ny  2\nGrand total  3\n' "line 4: .*--where 'a!=Grand total'"
	rejects 'x 1\ny 2\ntotal 3\n' "line 3: .*--where '1!=total'"
	reads 'a,b\nx,1\nTotal,3\n' 'a|b/x|1' --where 'a!=Total'
	reads 'a,b\nx,1\nTotal,3\n' 'a|b/Total|3' --where a=Total
	reads 'a,b\nx,1\nTotal,3\n' 'a|b/x|1/Total|3' --keep-total
	reads 'a,b\nSummit,1\nTotal Recall,3\n' 'a|b/Summit|1/Total Recall|3'
}

@test "a header of numbers does not pass for data" {
	local text
	for text in 'country,2019,2020\na,1.5,2\nb,3,4\n' '2020,2015,2010\n5,1,7\n' ',0,1\n0,1.5,2\n1,3,4\n' \
		'0,1,2\n0.5,0.1,0.7\n' 'id,400,400.5,401,401.5,402\na,1,2,4,8,9\n' \
		'id;1,1;2;3;5;8;13;21;34\na;1;2;1;2;1;2;1;2\n'; do
		rejects "$text" 'line 1: these numbers run in order.*--header or --no-header'
	done
	reads 'country,2019,2020\na,1.5,2\n' 'country|2019|2020/a|1.5|2' --header
	reads 'a,2019,2020\nb,1.5,2\n' '1|2|3/a|2019|2020/b|1.5|2' --no-header
	reads 'a,2019,2020\nb,2001,2005\n' '1|2|3/a|2019|2020/b|2001|2005'
	reads '1 2 3\n5 6 1\n' '1|2|3/1|2|3/5|6|1'
}

@test "a header that is one name short does not shift the columns" {
	rejects 'lat,lon\n40.7,-74,3\n40.8,-73,2\n' 'line 1: the header is one name short'
	reads 'lat,lon\n40.7,-74,3\n40.8,-73,2\n' '1|2|3/40.7|-74|3/40.8|-73|2' --no-header
	rejects 'id,price\n1,0.25,100\n2,0.75,108\n' 'line 1: the header is one name short'
	rejects 'id\tprice\n1\t0.25\t100\n2\t0.75\t108\n' 'line 1: the header is one name short'
	rejects '"name","price"\napple,0,25\npear,1,75\n' 'line 1: the header is one name short'
	reads '"x","y"\n"1",7,8\n"3",5,6\n' '1|x|y/1|7|8/3|5|6'
	warns 'x\ty\nMazda\t7\t8\nFord\t5\t6\n' 'line 1: .*row names' '1|x|y/Mazda|7|8/Ford|5|6'
}

@test "a header of doses does not pass for data" {
	rejects 'dose,10,50,100\nA,1.5,2.5,3\nB,3,4,5\n' 'line 1: .*--header or --no-header'
	rejects ',10,50,100\nA,1.5,2.5,3\nB,3,4,5\n' 'line 1: .*--header or --no-header'
	local text
	for text in 'mM,0.1,1\na,71,64\nb,75,60\nc,69,66\n' 'dose,0.1,1,10\nA,1.5,2.5,3\nB,3,4,5\n' \
		'dose,10,50,100\nA,15,45,93\n' '10,50,90\n1.5,70.1,3.2\n95.5,2.5,9.9\n40.2,3.5,99.5\n7.5,61.3,2.5\n'; do
		printf '%b' "$text" >table
		refuses 0 'line 1: is counted as data.*--header or --no-header' dump table
		is_quiet "$text" --no-header
	done
	reads 'China,1400,9600\nPeru,33,1285\nChile,19,756\n' '1|2|3/China|1400|9600/Peru|33|1285/Chile|19|756'
	reads '0 1 5\n0.1 1.4 4.9\n0.2 1.9 4.8\n0.3 2.3 4.7\n0.4 2.8 4.6\n' '1|2|3/0|1|5/0.1|1.4|4.9/0.2|1.9|4.8/0.3|2.3|4.7/0.4|2.8|4.6'
	is_quiet 'a,5,1,7\nb,3,4,6\n'
	reads '1,2,3\n4,5,6\n7,8,9\n' '1|2|3/1|2|3/4|5|6/7|8|9'
	reads 'a,1.5,2.5\nb,3,4\nc,1,2\n' '1|2|3/a|1.5|2.5/b|3|4/c|1|2'
}

@test "stray quotation marks swallow no rows" {
	awk 'BEGIN { print "id\tplace\tx"; for (i = 1; i <= 400; i++)
		printf "%d\t%sroad%s\t%d\n", i, i == 100 ? "\"" : "", i == 300 ? "\"" : "", i % 7 }' >table
	refuses 1 'line 101: .* 201 lines that look like rows.*--no-quotes' dump table
	[ "$(dump --no-quotes table | wc -l)" = 401 ]
	rejects 'a,b\nz,0\n"x,1\ny",2\n' 'line 3: .*--no-quotes.*--quotes'
	reads 'a,b\nz,0\n"x,1\ny",2\n' 'a|b/z|0/"x,1/y"|2' --quotes
	reads 'id,address\n1,"Main St\nRome, NY"\n' 'id|address/1|"Main St/Rome, NY"'
}

@test "a row that starts with # is not lost in silence" {
	warns 'm,x\ndogs,20\n# of birds,30\ncats,5\n' 'line 3: .*counted' 'm|x/dogs|20/"# of birds"|30/cats|5'
	warns '# of birds,30\ndogs,20\n' 'line 1: is left out' '1|2/dogs|20'
	warns 'm\ndogs\n# of birds\n' 'line 3: .*left out' 'm/dogs'
	reads 'm,x\ndogs,20\n# well, no\ncats,5\n' 'm|x/dogs|20/cats|5'
	reads 'x,y\n1,2\n# 3,4\n' 'x|y/1|2'
	is_quiet 'm\tx\n"# of birds"\t30\ncats\t5\n'
}

@test "a row of sums or means is known by its arithmetic" {
	local label rows='k,a,b\nnord,12.5,7\nsud,30.25,11\nest,8,4\nouest,19.1,23\n'
	for label in 'Total général' Gesamt 合計 'Summe 2023' ''; do
		printf '%b' "$rows$label,69.85,45\n" >table
		refuses 0 'line 6: this row holds the sums' dump table
		refuses 0 'line 6: this row holds the sums' dump --chunk 40 -j 2 table
	done
	printf '%b' "${rows}Moyenne,17.46,11.25\n" >table
	refuses 0 'line 6: this row holds the means' dump --load table
	printf '%b' "${rows}Summe,69.85,\nMittel,17.46,\n" >table
	refuses 0 'line 6: this row holds the sums' dump table
	printf '%b' "${rows}Gesamt,69.85,45\n" >table
	refuses 0 'line 6: this row holds the sums' dump --where 'a>10' table
	[ "$(dump --where 'a>0' table 2>&1 | grep -c 'holds the sums')" = 1 ]
	is_quiet "${rows}Gesamt,69.85,45\n" --where 'k!=Gesamt'
	is_quiet "${rows}Gesamt,69.85,45\n" --keep-total
	is_quiet "${rows}centre,66,41\n"
	printf '%b' 'k,x\nnord,1200\nsud,3400\nest,5100\nouest,777\nEnsemble,10478\n' >table
	refuses 0 'line 6: this row holds the sums' dump table
	is_quiet 'k,x\na,1\nb,2\nc,3\n'
	is_quiet 'k,x\ncat,1\ndog,2\ncat,3\n'
	is_quiet 'x,y\n1,5\n1,5\n1,5\n1,5\n'
}

@test "identifiers are not numbers" {
	local text='id,x\n1234567890123456789,1\n1234567890123456788,2\n'
	reads "$text" 'id|x/1234567890123456789|1' --verbatim --where id=1234567890123456789
	reads "$text" 'id|x/1234567890123456788|2' --verbatim --where 'id<1234567890123456789'
	[ "$(kv-cat table | kv-cat --tsv --where id=1234567890123456788 | tail -n +2 | cut -f 2,3)" = $'1234567890123456788\t2' ]
	reads 'id\n007\n7\n07\n' 'id/7' --verbatim --where id=7
	[ "$(kv-cat table | kv-cat --tsv | cut -f 2 | xargs)" = 'id 007 7 07' ]
	reads 'month\n01\n12\n' 'month/01' --verbatim --where month=1
	{ echo id; seq 20000; echo 007; } >table
	refuses 1 'line 20002: .*--strings' kv-cat table
	printf '\1\0\0\0\0\0\0\20\0\0\0\0\0\0\0\20' | kv-cat --raw id:i64 -o ids.kv
	[ "$(kv-cat --tsv --where id=1152921504606846977 ids.kv | tail -n +2 | cut -f 2)" = 1152921504606846977 ]
}

@test "--where orders numbers and dates" {
	local text='t;x\n2024-01-31T23:30-01:00;1,5\n2024-01-31 12:00;10\n2023-12-31;NA\n;2\n'
	reads "$text" 't|x/2024-01-31 12:00|10/|2' --where 'x>1.5'
	reads "$text" 't|x/2024-01-31T23:30-01:00|1.5/|2' --where 'x>=1,5' --where 'x <= 2'
	reads "$text" 't|x/2024-01-31 12:00|10' --where 't>=2024' --where 't<2024-02'
	kv-cat table -o table.kv
	[ "$(kv-cat --tsv --where 't>=2024' --where 'x<10' table.kv | tail -n +2 | cut -f 3)" = 1.5 ]
	refuses 2 'must be a number, or a date' dump --where 'x<soon' table
	rejects 't\n2024-01-01\n01/02/2024\n' "line 3: column 't': --where cannot compare '01/02/2024'" --where 't<2025-01-01'
	reads 't,v\ns,mV\n1,2\n3,4\n' 't|v/3|4' --where 'v>2' --where 't!=s'
	reads '<I>,age>65\n1,yes\n2,no\n' '<I>|age>65/1|yes' --where '<I>=1' --where 'age>65=yes' --where '<I><2'
}

@test "--where takes a year, a month or a day as a whole" {
	local text='t\n2023-12-31T23:59:59.5\n2024-02-29 18:00\n2024-03-01\n'
	reads "$text" 't/2023-12-31T23:59:59.5/2024-02-29 18:00' --where 't<=2024-02-29'
	reads "$text" 't/2024-02-29 18:00' --where 't>2023' --where 't<=2024-02'
	reads "$text" 't/2024-03-01' --where 't>2024-02-29'
	reads "$text" 't/2024-02-29 18:00/2024-03-01' --where 't>2024-02-29T17:59'
	reads "$text" 't/2023-12-31T23:59:59.5' --where 't<2024-02-29'
}

@test "--where takes a no-break space for a plain one, as groups do" {
	reads 'city,x\nNew York,1\nNew\xc2\xa0York,2\nNew Yorker,3\n' 'city|x/New Yorker|3' --where 'city!=New York'
}

@test "too many columns, and a bad cell in the first row, are named as such" {
	{ seq -f 'c%g' -s , 70000; seq -s , 70000; } >table
	refuses 1 'over 65536 columns' dump table
	rejects 'a,b\noops,1\n1,2\n3,4\n' "line 2: column 'a': 'oops' is not a number; mend it"
	rejects 'k,x\nu,oops\nv,2\nw,4\n' "line 2: column 'x': 'oops' is not a number; mend it"
}

@test "a first row that recurs is not counted by mistake" {
	rejects 'a,b\nx,y\na,b\nx,z\n' 'line 3: this repeats the first row.*--header or --no-header'
	reads 'a,b\nx,y\na,b\na,\n' 'a|b/x|y/a|' --header
	reads '0,1\n2,3\n0,1\n' '0|1/2|3/0|1' --header
	reads 'a,b\nx,y\na,b\n' '1|2/a|b/x|y/a|b' --no-header
	reads '\xef\xbb\xbf"a",b\n1,2\n\xef\xbb\xbf"a",b\n3,4\n' 'a|b/1|2/3|4'
}

@test "a spreadsheet's error is no comment, and a row of units can be left out" {
	rejects 'a,b\n1,2\n#DIV/0!,4\n5,6\n' "line 3: column 'a': '#DIV/0!' is not a number"
	reads '#NUM!,2\n3,4\n#NUM!,6\n' '1|2/nan|2/3|4/nan|6' --missing '#NUM!'
	rejects 't,v\ns,mV\n1,2\n3,4\n' "line 2: .*--where 't!=s'"
	reads 't,v\ns,mV\n1,2\n3,4\n' 't|v/1|2/3|4' --where 't!=s'
}

@test "numbers in options and in files with semicolons" {
	reads 'a;b\n1,5;-9,90\n2,5;1\n' 'a|b/1.5|nan/2.5|1' --missing -9.9
	reads 'a;b\n1,50;1\n2,5;2\n' 'a|b/1.5|1' --where a=1,5
	rejects 'a;b\n999;1\n1.234;2\n' "line 3: column 'a': '1.234' may have .*--decimal"
	rejects 'o;x\na;1.500\nb;12.000\n' "line 2: column 'x': '1.500' may have .*--decimal"
	{ echo 'a;b'; seq -f '%g;1' 20000; echo '1.500;1'; } >table
	refuses 1 'line 20002: .*--decimal' dump table
	reads 'a;b\n999;1\n1.234;2\n' 'a|b/999|1/1234|2' --decimal comma
	reads 'a;b\n999;0.5\n1.234;2\n' 'a|b/999|0.5/1.234|2'
}

@test "Na is sodium, not a missing value" {
	reads 'ion,v\nNa,1\nNA,2\nK,na\n' 'ion|v/Na|1/K|nan' --where 'ion!='
	reads 'Na\n1\n2\n' 'Na/1/2'
}

@test "--where picks rows before their numbers are read" {
	local text='k,v\na,1.0\nb,2\nc,\na,3\nd,junk\n'
	reads "$text" 'k|v/a|1/a|3' --where K=a
	reads "$text" 'k|v/a|1/b|2/a|3' --where k=a --where k=b
	reads "$text" 'k|v/a|3' --where k=a --where 'v!=1'
	reads "$text" 'k|v/c|nan' --where 2=
}

@test "several files are matched by their names" {
	printf 'a,b\n1,2\n' >one
	printf 'B;c;a\n4,5;x;3\n' >two
	: >empty
	[ "$(dump one empty two | tr '\t\n' '|/')" = 'a|b/1|2/3|4.5/' ]
	printf 'a,c\n1,2\n' >other
	refuses 1 "other: has no column 'b'" dump one other
}

@test "parts hold each row once, also with line ends in fields" {
	awk 'BEGIN { print "id,text"; for (i = 0; i < 500; i++)
		printf "%d,%s\r\n", i, i % 3 ? "\"a\n" i ",\"\"b\"\"\n\"" : "5\" pipe" }' >table
	dump table table | tail -n +2 >whole
	[ "$(grep -c pipe whole)" = 334 ]
	for parts in 2 7 61; do
		for i in $(seq "$parts"); do dump --chunk 50 -j 3 --part "$i/$parts" table table | tail -n +2; done |
			cmp - whole
	done
	refuses 2 'not a pipe' dump --part 1/2 <table
}

@test "a part far into a large file seeks, and still knows its lines" {
	awk 'BEGIN { pad = sprintf("%0990d", 0); for (i = 1; i <= 40000; i++) print i "\tx" pad
		print "oops\tx" }' >table
	[ "$(dump --part 18/20 table | tail -n 1 | cut -f 1)" = \
		"$(($(dump --part 19/20 table | sed -n 2p | cut -f 1) - 1))" ]
	refuses 1 "line 40001: column '1': 'oops'" dump --part 20/20 table
}

@test "real files give the rows that Python's csv module finds" {
	need_data points
	need_data tables
	for file in "$DATA"/points/*.csv "$DATA"/tables/*.csv; do
		dump --verbatim "$file" >found
		"$PYTHON" - "$file" <<-'END'
			import csv, sys
			def rows(path, mark):
			    return list(csv.reader(open(path, newline="", encoding="latin-1"), delimiter=mark))[1:]
			assert rows("found", "\t") == rows(sys.argv[1], ",")
		END
	done
}
