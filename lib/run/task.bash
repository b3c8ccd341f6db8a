# shellcheck shell=bash disable=SC2154 # settings.bash sets the variables
# The steps of a job: bash task.bash STEP [ARGUMENT]...  kv-run copies this into its work folder.
#
# A task fills a folder under tmp/, adds the checksums of its files, and renames the folder to
# map/N or reduce/N.  So no half-made result is ever seen, even if two tries run at once.
set -eu -o pipefail
unset CDPATH
cd -P "${0%/*}/.."
work=$PWD
# shellcheck source=/dev/null
. scripts/settings.bash

# checksums STAGE N, in the folder that holds STAGE/N.
checksums() {
	echo "job $job"
	if [ "$1" = map ]; then
		seq -f "map/$2/shard%.0f" "$reduces" | xargs cksum
	else
		cksum "reduce/$2/output"
	fi
}

is_sound() {
	[ -e "$1/$2/checksums" ] && checksums "$1" "$2" 2>/dev/null | cmp -s - "$1/$2/checksums"
}

begin_task() {
	stage=$1 number=$2 draft=
	trap end_task EXIT
	trap 'exit 143' HUP INT TERM
	mkdir -p tmp "$stage"
	draft=$(mktemp -d "tmp/$stage-$number.XXXXXX")
	mkdir -p "$draft/$stage/$number"
	# There is a task for each CPU, so each gets one thread, unless its command has -j.
	export SLUICE_THREADS=${SLURM_CPUS_PER_TASK:-1} OPENBLAS_NUM_THREADS=1
}

publish() {
	(cd "$draft" && checksums "$stage" "$number" >"$stage/$number/checksums")
	if ! is_sound "$stage" "$number"; then
		rm -rf "${stage:?}/$number"
		mv -T "$draft/$stage/$number" "$stage/$number"
	fi
	echo "$stage task done"
}

end_task() {
	local status=$?
	[ -z "$draft" ] || rm -rf "$draft"
	[ $status = 0 ] || echo "kv-run: $stage $number failed on $HOSTNAME, with status $status" >&2
}

# run_command CODE [FILE]...: where kv-run was started, or in the transferred copy of that folder.
run_command() (
	local root=${transfer:+$work/send/$stage} code=$1 arguments=() file
	shift
	for file; do
		[[ $file != /* ]] || file=$root$file
		arguments+=("$file")
	done
	cd "$root$origin"
	exec bash -e -o pipefail -c "$code" "$stage" "${arguments[@]}"
)

# map N CODE FIRST_FILE FILE_COUNT
map() {
	begin_task map "$1"
	run_command "$2" "${files[@]:$3:$4}" </dev/null |
		kv-split --allow-empty -n "$reduces" -o "$draft/map/$1/shard"
	publish
}

# reduce N CODE
reduce() {
	local parts
	begin_task reduce "$1"
	mapfile -t parts < <(seq -f "${transfer:+send/shards/$1/}map/%.0f" "$maps")
	# Streams have their own checksums, but plain lines do not.
	if ! cmp -s <(cksum "${parts[@]/%//shard$1}" | cut -d ' ' -f 1,2) \
		<(grep -h "/shard$1\$" "${parts[@]/%//checksums}" | cut -d ' ' -f 1,2); then
		echo "kv-run: a piece of shard $1 is missing or damaged" >&2
		exit 1
	fi
	kv-sort -S "$memory" "${parts[@]/%//shard$1}" | run_command "$2" >"$draft/reduce/$1/output"
	publish
}

# The remaining steps run beside kv-run.

# survey STAGE COUNT: print a letter for each task: Sound, Missing, or Damaged and now removed.
survey() {
	local number
	mkdir -p "$1"
	ls "$1" >/dev/null # makes NFS look afresh
	for ((number = 1; number <= $2; number++)); do
		if [ ! -e "$1/$number" ]; then
			printf M
		elif is_sound "$1" "$number"; then
			printf S
		else
			rm -rf "${1:?}/$number"
			printf D
		fi
	done
}

# probe LOGIN: print this line of a login file if the node can take tasks.  Parallel's own
# --filter-hosts is slower, and fails when a node is frozen.
probe() {
	local login answer
	read -r login <<<"$1"
	[ -n "$login" ] || return 0
	cd "$origin"
	answer=$(parallel --sshlogin="$login" --jobs=1 --null 'test -r {} && echo shared || echo apart' \
		::: "$work/job") || true
	if [[ $answer == *shared* || ($answer == *apart* && -n $transfer) ]]; then
		echo "$login"
	elif [[ $answer == *apart* ]]; then
		echo "kv-run: $login: does not share the work folder, and is left out; see --transfer" >&2
	else
		echo "kv-run: $login: does not answer, and is left out" >&2
	fi
}

# mirror FOLDER FILE...: link each file into FOLDER, under its absolute path.
mirror() {
	local root=$work/$1 file path
	shift
	mkdir -p "$root$origin"
	for file; do
		[[ $file == /* ]] || file=$origin/$file
		IFS= read -r -d '' path < <(realpath -smz "$file")
		mkdir -p "$root${path%/*}"
		cp -RLsfT "$file" "$root$path"
	done
}

# pack STAGE: gather under send/, by plain names, what the stage's tasks need on other nodes.
pack() {
	local shard
	rm -rf send
	# The nodes get their files under this name, which thus serves here as well.
	ln -sfn . "$transfer"
	if [ "$1" = map ]; then
		mirror send/map "${with[@]}" "${files[@]}"
		return
	fi
	mirror send/reduce "${with[@]}"
	for ((shard = 1; shard <= reduces; shard++)); do
		mkdir -p send/shards/$shard
		for file in shard$shard checksums; do
			seq -f "map/%.0f/$file" "$maps" | xargs cp -l --parents -t send/shards/$shard
		done
	done
}

tidy() {
	rm -rf tmp send ${transfer:+"$transfer"}
}

"$@"
