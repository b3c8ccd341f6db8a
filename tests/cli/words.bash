# The job that the tests of kv-run share: a word count, whose answer sort and uniq also know.
# shellcheck disable=SC2016 # the commands are expanded by their tasks

# Write six texts, TEXTS, and their counts, "wanted".  Tasks leave their traces in $TRACE.
make_texts() {
	local i
	TEXTS=(text{1..6})
	TRACE=$BATS_TEST_TMPDIR/trace
	mkdir "$TRACE"
	# Parallel finds the longest command line by trial, and keeps the answer in this folder.
	mkdir -p "$BATS_FILE_TMPDIR/parallel"
	ln -s "$BATS_FILE_TMPDIR/parallel" "$PARALLEL_HOME/tmp"
	for i in {1..6}; do
		awk -v seed="$i" 'BEGIN { srand(seed)
			for (n = 1; n <= 3000; n++) printf "w%d%s", 400 * rand() ^ 2, n % 9 ? " " : "\n" }' >"text$i"
	done
	count_naively "${TEXTS[@]}" >wanted
}

count_naively() {
	local file
	for file; do tr ' ' '\n' <"$file"; done | grep . | LC_ALL=C sort | uniq -c |
		awk '{ print $2 "\t" $1 }'
}

# word_job [KV-RUN ARGUMENT]...: fill JOB with the command.  $BEFORE_MAP and $BEFORE_REDUCE are
# code that runs first in each task, and may call `once NAME`, which succeeds only the first time.
word_job() {
	local start="trace=$TRACE"'; once() { mkdir "$trace/$1" 2>/dev/null; }
		echo "${NODE-here} $PWD" >>"$trace/$0"'
	JOB=(kv-run --work "${WORK:-work}" --maps 6 --reduces 3 --map "$start; ${BEFORE_MAP:-:}; "'
		awk "{ for (i = 1; i <= NF; i++) print \$i \"\t1\" }"'
		--reduce "$start; ${BEFORE_REDUCE:-:}; kv-sum" "$@" -- "${TEXTS[@]}")
}

count_words() {
	word_job "$@"
	"${JOB[@]}"
}

# is_right [FILE]
is_right() {
	LC_ALL=C sort "$@" | cmp - wanted
}

# tasks_begun STAGE
tasks_begun() {
	wc -l <"$TRACE/$1"
}

# Give the texts, the work folder and the current folder names that a shell would act on.
use_awkward_names() {
	local names=('two words' "it's \"quoted\"" '$(touch hacked);*' '{1} {.} {}' $'-line\nend' 'a=é.txt')
	local i
	for i in {0..5}; do mv -- "${TEXTS[i]}" "${names[i]}"; done
	TEXTS=("${names[@]}")
	WORK='w {} `touch hacked` '\'
	mkdir '../$(touch hacked) {#}'
	mv -- * '../$(touch hacked) {#}'
	cd '../$(touch hacked) {#}' || return
}
