# Groups: their labels, and more of them than fit in memory.
# shellcheck disable=SC2086 # an engine comes with its options
load common
load stat

@test "labels stay as they were written" {
	printf '%s\n' id,x 007,1 7,2 1234567890123456789,3 1234567890123456788,4 '"# of birds",5' \
		'New York,6' $'New\xc2\xa0York,8' >t.csv
	stat-learn descriptive --by id t.csv | stat-derive >groups
	column_is groups id 007 7 1234567890123456788 1234567890123456789 '"# of birds"' 'New York'
	column_is groups mean 1 2 4 3 5 7
	stat-learn descriptive -c mean groups | stat-derive | has - 1 n=6
	stat-learn order --strings -c id t.csv | stat-derive --table histogram | has - 6 count=2
	printf '%s\n' g,x =1+1,2 | stat-learn descriptive --by g | stat-derive -o groups.csv
	grep -q "^'=1+1," groups.csv
}

@test "--keep-missing keeps Namibia, and the empty label" {
	printf '%s\n' land,x,kind DE,1,a NA,2,a NA,4,b ,9, >t.csv
	stat-learn descriptive --by land t.csv 2>said | stat-derive >dropped
	column_is dropped land DE
	grep -q '3; --keep-missing' said
	stat-learn descriptive --by land --keep-missing t.csv | tee m.kv | stat-derive >kept
	column_is kept land DE NA nan
	column_is kept mean 1 3 9
	stat-assess --signed -m m.kv t.csv | has - 3 deviation_x=0.707106781187
	head -n 3 kept | sed 2d | stat-learn descriptive --prior --by land --keep-missing | stat-derive | has - 1 land=NA
	stat-learn contingency -c land,kind --keep-missing t.csv | stat-derive | has - 4 x_value=nan y_value=nan
}

@test "--every groups dates and numbers" {
	printf '%s\n' site,when,depth,x a,2024-01-31T23:30:00-01:00,0.3,1 a,2024-02-10,0.39,3 b,2024-01-05,-0.01,7 >t.csv
	stat-learn descriptive -c x --by when --every month --by site t.csv | tee m.kv | stat-derive >months
	column_is months when 2024-01 2024-02
	column_is months mean 7 2
	printf '%s\n' when,site,x 2024-02-29,a,2 | stat-assess -m m.kv | has - 1 deviation_x=0
	column_is <(stat-learn order -c x --by site,depth --every 0.1 t.csv | stat-derive -p 0.5) depth 0.3 -0.1
	refuses 1 "line 2: column 'site'.*not a date" stat-learn descriptive --by site --every day t.csv
	refuses 1 'stat.every' stat-derive m.kv <(stat-learn descriptive -c x --by when --every year --by site t.csv)
	refuses 1 'only some models.*--every' stat-derive m.kv <(stat-learn descriptive -c x --by when,site t.csv)
	refuses 2 'needs --by' stat-learn descriptive --every day t.csv
}

@test "--every makes no interval for a missing number" {
	printf '%s\n' depth,x 1,1 -999.0,2 None,4 3,5 >t.csv
	column_is <(stat-learn descriptive --by depth --every 10 --missing -999 t.csv | stat-derive) sum 6
	column_is <(stat-learn descriptive --by depth --every 10 --missing -999 --keep-missing t.csv | stat-derive) depth -999.0 0 None
}

@test "weights that add up to about 1 give a mean, and no huge variance" {
	printf '%s\n' x,y,w 1,2,0.1 2,1,0.2 5,7,0.3 7,4,0.4000001 >t.csv
	stat-learn descriptive --weight w t.csv | stat-derive | WITHIN=1e-6 has - 1 mean=4.8 sd=nan
	stat-learn correlative --weight w t.csv | stat-derive | has - 1 variance_x=nan covariance=nan
	stat-learn multicorrelative --weight w t.csv >m.kv
	refuses 1 'needs two complete rows' stat-derive m.kv
}

@test "the scored rows of a table with decimal commas can be read again" {
	printf '%s\n' 'name;x' 'a, b;1,50' 'c;2,25' 'd;4' >t.csv
	stat-learn descriptive t.csv | stat-assess -m - t.csv >scored
	column_is scored x 1.50 2.25 4
	column_is scored name 'a, b' c d
	stat-learn descriptive scored | stat-derive | has - 1 sum=7.75
}

@test "groups beyond -S give what they give in memory" {
	awk 'BEGIN { srand(3); print "g,a,b,c,tag,site"; while (n++ < 24000) {
		k = n % 3 ? int(rand() * 150) : 0
		printf "%s,%s,%.9f,%.9f,t%d,s%d\n", k % 2 ? "a long name " k : k - 70.5, n % 50 ? rand() : "NA", rand(), rand(), rand() * 5, rand() * 3 } }' >t.csv
	for engine in "${ENGINES[@]}" 'kmeans -c a,b --init first'; do
		stat-learn $engine --by g t.csv | stat-derive >whole
		stat-learn $engine --by g -S 64K -j 3 t.csv >m.kv
		stat-learn $engine --by g -S 64K -j 1 t.csv | cmp - m.kv
		stat-derive -S 64K --partial m.kv | stat-derive -S 64K -j 3 >spilled
		alike whole spilled
	done
	cmp <(stat-assess -m m.kv t.csv) <(stat-assess -S 64K -m m.kv t.csv)
	stat-learn descriptive -c a --by g t.csv >m.kv
	cmp <(stat-test --test anova -m m.kv) <(stat-test --test anova -S 64K -m m.kv)
	echo 'z,inf,1,1,t,s' >>t.csv
	refuses 1 'line 24002.*infinite' stat-learn descriptive --by g -S 64K t.csv
}

@test "a contingency table beyond -S gives what it gives in memory" {
	awk 'BEGIN { srand(4); print "x,y"; while (n++ < 60000) printf "%d,y%d\n", rand() ^ 3 * 900, rand() ^ 3 * 300 }' >t.csv
	stat-learn contingency t.csv >whole.kv
	in_parts 2 contingency -S 64K t.csv >parts.kv
	for step in stat-derive 'stat-derive --table margins' 'stat-test -m'; do
		cmp <($step whole.kv) <($step parts.kv -S 64K)
	done
}

@test "-S bounds the memory of groups and of cells" {
	need_plain_build
	seq 400000 | awk '{ print "g" $1, $1 % 7 }' >t.txt
	peak() { /usr/bin/time -o peak -f %M "$@" -S 8M -j 2 && [ "$(cat peak)" -lt 60000 ]; }
	for engine in 'descriptive --by 1' contingency; do
		peak stat-learn $engine t.txt -o m.kv
		peak stat-derive m.kv -o result.tsv
		[ "$(wc -l <result.tsv)" = 400001 ]
	done
}
