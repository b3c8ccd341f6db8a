# Known values: worked examples, NIST's certified ones, and those of numpy and scipy.
load common
load stat

setup_file() {
	oracle table 20000 >"$BATS_FILE_TMPDIR/t.csv"
}

setup() {
	enter_sandbox
	small_table
	ln -s "$BATS_FILE_TMPDIR/t.csv" .
}

# steps ENGINE [OPTION]...: derived, assessed and tested, of xy.tsv.
steps() {
	stat-learn "$@" xy.tsv >m.kv
	stat-derive m.kv >derived
	stat-assess --model m.kv xy.tsv >assessed
	[ "$1" = kmeans ] || stat-test --model m.kv xy.tsv >tested
}

@test "descriptive" {
	steps descriptive
	has derived 1 n=10 min=2 max=20 mean=7.2 sd=5.3499740394 sum=72 skewness_g1=1.49404439357 \
		skewness_adjusted=1.77171870340 kurtosis_g2=1.29150592184 kurtosis_adjusted=3.24748368325
	has <(stat-derive --table moments m.kv) 1 m2=257.6 m3=1953.36 m4=28477.472 \
		skewness_b1=1.27563746645 kurtosis_b2=0.47611979669
	has assessed 1 deviation_x=0.971967333244
	has tested 1 statistic=4.41527589414 df=2 p=0.109960073521
	oracle descriptive
}

@test "constant, negative, close and tiny values" {
	for value in 1.0042855193121334 3075.3 -0.14357562916991; do
		awk -v v=$value 'BEGIN { while (n++ < 3001) print v }' >same
		in_parts 7 descriptive same | stat-derive >derived
		WITHIN=0 has derived 1 mean=$value max=$value variance=0 skewness_g1=nan kurtosis_g2=nan
	done
	printf '%s\n' 1.001 1.002 1.003 1.004 | stat-learn descriptive | stat-derive | has - 1 sd=0.00129099444874
	printf '%s\n' 1e-200 2e-200 4e-200 | stat-learn descriptive | stat-derive | has - 1 sd=nan
}

@test "order" {
	steps order -c x
	column_is derived quantile 2 4 5 9 20
	column_is assessed interval_x 1 1 1 1 2 2 3 3 4 4
	column_is <(printf 'x\n1\n21\n' | stat-assess --model m.kv) interval_x 0 5
	stat-derive --type 7 m.kv | has - 4 quantile=8.5
	seq 5 | stat-learn order | stat-derive | has - 2 quantile=2
	seq 3 | stat-learn order | stat-derive | has - 4 quantile=3
	seq 25 | stat-learn order | stat-derive -p 0.28 | has - 1 quantile=7.5
	column_is <(printf '%s\n' -inf 1 3 inf | stat-learn order | stat-derive) quantile -inf -inf 2 inf inf
	oracle order
}

@test "correlative" {
	steps correlative
	has derived 1 r=0.919136433877 slope=0.746894409938 intercept=0.922360248447 slope_x=1.13109935332 \
		intercept_x=0.0740740740741 covariance=21.3777777778 determinant=83.950617284
	has assessed 1 d2=1.62847058824 residual_y=-1.41614906832 residual_x=0.794826572604
	has tested 1 skewness=0.823234213781 kurtosis=2.43424396595 statistic=3.01084728766 df=3 p=0.389955759625
	sed -i '2,$s/\t/\t-/' xy.tsv
	steps correlative -c y,x
	has tested 1 x=y statistic=3.01084728766
}

@test "autocorrelative" {
	printf '%s\n' 1 2 4 2 3 7 5 3 1 0 4 4 >slabs
	in_parts 5 autocorrelative --slab 3 --lags 0-3 slabs >m.kv
	stat-derive m.kv >derived
	has derived 2 n=3 r=0.989743318611
	has derived 3 r=-0.981980506062
	has derived 4 r=0.755928946018
	stat-derive --table spectrum m.kv | has - 2 real=1.98198050606 imaginary=-0.23381437259
	stat-assess --model m.kv slabs | has - 4 d2_1=1.33333333333
	refuses 1 '12 rows are not a whole number of slabs of 5' stat-learn autocorrelative --slab 5 --lags 1 slabs
	refuses 1 'lag 4 is not under' stat-learn autocorrelative --slab 3 --lags 4 slabs
	oracle autocorrelative
}

@test "contingency" {
	printf '%s\n' x,y a,c a,c a,c a,c a,d a,d b,c b,d b,d b,d >xy.tsv
	steps contingency
	has derived 1 count=4 p=0.4 p_x=0.6 p_x_given_y=0.8 pmi=0.287682072452
	has assessed 1 p=0.4 pmi=0.287682072452
	stat-derive --table entropy m.kv | has - 1 h_xy=1.27985422583 h_y_given_x=0.606842558824 h_x_given_y=0.586707045274
	has tested 1 statistic=1.66666666667 p=0.196705602459 yates=0.416666666667 yates_p=0.518605016429
	printf '%s\n' x,y 1,1 1,2 2,1 2,2 | stat-learn contingency | stat-test --model - | has - 1 statistic=0 yates=0
	oracle contingency
}

@test "multicorrelative and pca" {
	steps multicorrelative
	has derived 2 cholesky_x=3.99586570334 cholesky_y=1.71261708531
	has assessed 1 d2=1.62847058824
	steps pca
	has derived 1 eigenvalue=45.6846095534 loading_x=0.781578732288 loading_y=0.623806608842
	has derived 2 eigenvalue=1.83761266879 loading_x=-0.623806608842
	has assessed 1 pc1=-7.37038443476 pc2=-0.898572915147
	has tested 1 statistic=3.01084728766
	stat-derive --normalize variance m.kv | has - 2 eigenvalue=0.0808635661229
	stat-derive --normalize diagonal --variances 4,4 m.kv | has - 1 eigenvalue=11.42115238836
	stat-derive --normalize triangle --variances 2,2,2 m.kv | has - 1 eigenvalue=22.8423047767
	column_is <(stat-derive --share 0.96 m.kv) component 1
	column_is <(stat-derive --share 0.97 m.kv) component 1 2
	stat-assess --components 1 --model m.kv xy.tsv | has - 1 pc2=absent
	oracle covariance
}

@test "kmeans" {
	steps kmeans -k 2 --init first
	has derived 1 passes=5 n=7 error=41.7142857143 center_x=4.42857142857 center_y=4
	has derived 2 n=3 error=83.3333333333 center_x=13.6666666667 center_y=11.6666666667
	column_is assessed cluster 0 0 0 0 0 0 0 1 1 1
	column_is <(printf '%s\n' 1 1 1 5 6 10 11 | stat-learn kmeans --init first | stat-derive) center_1 1 5.5 10.5
	printf '%s\n' k,x,y 2,2,1 2,4,3 2,0,0 2,99,99 >centers.csv
	steps kmeans --centers centers.csv
	has derived 1 run=1 error=41.7142857143 local_rank=1
	has derived 4 run=2 n=0 center_x=99 local_rank=2
	oracle kmeans
}

@test "regression, correlation, Welch and analysis of variance" {
	oracle regression
	printf '%s\n' y,a,b 3,1,2 5,2,4 7,3,6 8,4,8 >dependent.csv
	refuses 1 'a, b are linearly dependent' stat-derive --table regression <(stat-learn multicorrelative dependent.csv)
	seq 9 | awk '{ print 2 * $1 + 1, $1 }' | stat-learn multicorrelative | stat-derive --table regression >fit 2>said
	has fit 2 estimate=2 r_squared=1
	grep -q 'exact to rounding' said
	steps correlative
	has tested 1 null_hypothesis=normality
	refuses 2 'learn the model with --by' stat-test --test anova -m <(stat-learn descriptive xy.tsv)
	refuses 2 'jarque-bera-srivastava.*correlation' stat-test --test anova -m m.kv
}

# Debian's scipy carries these files.  The digits that are lost are those of the data as doubles.
@test "NIST's analyses of variance" {
	sets=$("$PYTHON" -c 'import scipy; print(scipy.__path__[0])')/stats/tests/data/nist_anova
	while read -r name within; do
		wanted=$(awk '$1 == "Between" && NF > 5 { printf "%.15g", $6 }' "$sets/$name.dat")
		in_parts 3 descriptive --skip 60 -c 2 --by 1 "$sets/$name.dat" | stat-test --test anova -m - |
			WITHIN=$within has - 1 statistic="$wanted"
	done <<-END
		SiRstv 1e-12
		AtmWtAg 1e-9
		SmLs03 1e-13
		SmLs06 1e-9
		SmLs09 1e-4
	END
}

@test "a whole weight is a repeated row" {
	awk 'BEGIN { srand(2); print "g,a,b,c,tag,site,w"; while (n++ < 400)
		printf "%d,%.3f,%.3f,%.3f,t%d,s%d,%s\n", n % 2, rand(), rand() + n % 3, rand(), rand() * 4, n % 3, n % 50 ? n * 7 % 4 : "NA" }' >w.csv
	awk -F , 'NR == 1; NR > 1 { for (i = 0; i < $7 + 0; i++) print }' w.csv >repeated.csv
	for engine in "${ENGINES[@]}" 'kmeans -c a,b --init first --standardize'; do
		[[ $engine != auto* ]] || continue
		for form in 'repeated.csv' 'w.csv --weight w --where w!=NA'; do
			# shellcheck disable=SC2086 # an engine comes with its options
			stat-learn $engine --by g $form | tee m.kv | stat-derive >"${form%%.*}"
			[[ $engine == kmeans* ]] || stat-test -m m.kv --where 'a!=NA' "${form%% *}" >"${form%%.*}-test"
		done
		alike repeated w
		alike repeated-test w-test
	done
	stat-learn descriptive --weight w w.csv | stat-derive | has - 1 missing=8
	printf '%s\n' x,w 0.1,0.3 0.1,0.7 0.1,1.1 | stat-learn descriptive --weight w | stat-derive --table moments | has - 1 m2=0
	refuses 1 "line 3: column 'w': a weight must be from 0" stat-learn descriptive --weight w <(printf '%s\n' x,w 1,1 2,-1)
	refuses 1 'line 2.*whole number' stat-learn order --weight w <(printf '%s\n' x,w 1,0.5)
	refuses 2 'takes no --weight' stat-learn autocorrelative --weight w w.csv
	oracle weights
}

@test "standardized k-means does not depend on the units" {
	awk 'NR > 1 { $2 *= 1024 } 1' xy.tsv >large.tsv
	for table in xy large; do
		stat-learn kmeans -k 3 --standardize $table.tsv >m.kv
		stat-assess -m m.kv $table.tsv | cut -f 3,4 >$table
	done
	alike xy large
	stat-derive --table scales m.kv | has - 1 scale=5.3499740394
	stat-learn kmeans -k 2 --standardize --start-only large.tsv >start.kv
	stat-learn kmeans -k 2 --standardize --passes 1 large.tsv | stat-derive >whole
	in_parts 3 kmeans --model start.kv large.tsv | stat-derive >parts
	alike whole parts
}

@test "many columns and many lags" {
	oracle wide
	awk 'BEGIN { for (row = 0; row < 4; row++) for (j = 1; j <= 60000; j++)
		printf "%s%s", row ? row * j : "c" j, j < 60000 ? "," : "\n" }' >wide.csv
	stat-learn descriptive wide.csv | stat-derive | has - 60000 column=c60000 mean=120000
	seq 2 40010 | awk 'BEGIN { print "column,lag,n,mean_x,mean_y,variance_x,variance_y,covariance" }
		{ printf "x,%d,9,0,0,1,1,%.17g\n", NR - 1, cos(8 * atan2(1, 1) * 5 * (NR - 1) / 40009) }' >lags.csv
	stat-learn autocorrelative --prior lags.csv | stat-derive --table spectrum | has - 6 real=20004.5
}

@test "NIST's univariate sets, whole and in seven parts" {
	need_data tables/nist
	while read -r file skip mean sd r within; do
		for parts in 1 7; do
			in_parts $parts descriptive --skip "$skip" "$DATA/tables/nist/$file" | stat-derive >derived
			WITHIN=4e-15 has derived 1 mean="$mean"
			WITHIN=$within has derived 1 sd="$sd"
			in_parts $parts autocorrelative --lags 1 --skip "$skip" "$DATA/tables/nist/$file" |
				stat-derive | WITHIN=$within has - 1 r="$r"
		done
	done <<-END
		Lew.dat 39 -177.435 277.332168044316 -0.307304800605679 4e-15
		Lottery.dat 40 518.958715596330 291.699727470969 -0.120948622967393 4e-15
		Mavro.txt 60 2.001856 0.000429123454003053 0.937989183438248 8e-13
		Michelso.txt 60 299.8524 0.0790105478190518 0.535199668621283 1e-13
		PiDigits.txt 60 4.5348 2.86733906028871 -0.00355099287237972 7e-15
		NumAcc1.txt 60 10000002 1 -0.5 0
		NumAcc2.txt 60 1.2 0.1 -0.999 2e-15
		NumAcc3.txt 60 1000000.2 0.1 -0.999 3e-9
		NumAcc4.txt 60 10000000.2 0.1 -0.999 6e-8
	END
}

@test "NIST's regressions, and real tables" {
	need_data tables
	for parts in 1 7; do
		in_parts $parts correlative -c 2,1 --skip 60 "$DATA/tables/nist/Norris.dat" | stat-derive |
			tee line | WITHIN=1e-12 has - 1 slope=1.00211681802045 intercept=-0.262323073774029
		WITHIN=1e-10 has line 1 slope_std_error=0.429796848199937e-03 intercept_std_error=0.232818234301152
	done
	oracle longley "$DATA/tables/nist/Longley.dat"
	stat-learn descriptive -c 'Body Mass (g)' "$DATA/tables/penguins_raw.csv" | stat-derive |
		has - 1 n=342 missing=2 mean=4201.754385964912 sd=801.9545356980955
	stat-learn contingency -c species,island "$DATA/tables/penguins.csv" | stat-test --model - |
		has - 1 statistic=299.55032743148195 df=4 p=1.3545738297192517e-63
	stat-learn pca "$DATA/tables/iris.csv" | stat-derive | WITHIN=1e-6 has - 4 eigenvalue=0.02368303
}
