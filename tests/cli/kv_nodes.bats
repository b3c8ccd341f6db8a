# kv-run on three sshd nodes, whatever happens to them.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034 # code for the tasks, and settings that words.bash reads
load common
load nodes
load words

FEW=(--maps 2 --reduces 1)

setup() {
	enter_sandbox
	make_texts
	start_nodes
}

teardown() {
	stop_nodes
}

nodes_used() {
	cut -d ' ' -f 1 "$TRACE/$1" | sort -u | xargs
}

# strike SIGNAL STAGE [OPTION]...: hit node2 while it runs a task, which would never end.
strike() {
	local hang='[ "$NODE" != node2 ] || ! once hung || sleep 600'
	if [ "$2" = map ]; then BEFORE_MAP=$hang; else BEFORE_REDUCE=$hang; fi
	count_words --sshloginfile "$LOGINS" --maps 3 "${@:3}" >counts 3>&- &
	await test -d "$TRACE/hung"
	signal_node "$1" node2
	wait $!
}

@test "three nodes that share the folder, with awkward names" {
	use_awkward_names
	count_words --sshloginfile "$LOGINS" | is_right
	[ "$(nodes_used map)" = "node1 node2 node3" ]
	[ "$(tasks_begun map)" = 6 ]
	[ -z "$(find "$BATS_TEST_TMPDIR" -name hacked)" ]
}

@test "transfers carry files, folders and awkward names, and leave nothing behind" {
	use_awkward_names
	mkdir -p ../side/deep
	echo 7 >'../side/deep/a $(b)'
	TEXTS[0]=$PWD/${TEXTS[0]}
	BEFORE_MAP='[[ $1 != /* || $1 == "$HOME"/* ]]; grep -q 7 ../side/deep/a*'
	BEFORE_REDUCE='grep -q 7 ../side/deep/a*'
	count_words --sshloginfile "$LOGINS" --transfer --with ../side | is_right
	[ "$(nodes_used reduce)" = "node1 node2 node3" ]
	[ "$(cat "$TRACE"/{map,reduce} | grep -c "^\(node.\) $NODES_HOME/\1/kv-run")" = 9 ]
	[ -z "$(find "$NODES_HOME" -name 'kv-run*')" ]
	[ -z "$(find "$BATS_TEST_TMPDIR" -name hacked)" ]
	count_naively "${TEXTS[@]}" | is_right
}

@test "a node that is down from the start" {
	signal_node KILL node1
	count_words "${FEW[@]}" --sshlogin 1/node1,1/node2,1/node3 2>said | is_right
	[ "$(nodes_used map)" = "node2 node3" ]
	grep 'node1: does not answer' said
}

@test "transfers, with a node down and this machine helping" {
	signal_node KILL node1
	count_words "${FEW[@]}" --sshlogin 1/node1,1/node2,1/: --transfer | is_right
	[ "$(nodes_used map)" = "here node2" ]
}

@test "a login file with comments, blank lines, commas and any line ends" {
	for text in '# ours\r\n\r\n  2/node1 \r\n#node2\r\n1/node3' \
		'\357\273\2772/node1 # big, new\r1/node3\r' '1/node1, 1/node3\n'; do
		printf '%b' "$text" >logins
		rm -rf work "${TRACE:?}"/*
		count_words "${FEW[@]}" --sshloginfile logins 2>said | is_right
		[ "$(nodes_used map)" = "node1 node3" ]
		run ! grep 'left out' said
	done
	echo '# none' >logins
	refuses 1 'logins: names no node' count_words "${FEW[@]}" --sshloginfile logins
}

@test "all nodes down is a failure" {
	stop_nodes
	refuses 1 'no node can take tasks' count_words --sshloginfile "$LOGINS" -o counts
	[ ! -e counts ]
	[ ! -e "$TRACE/map" ]
}

@test "a task that exits with 255 is not taken for a lost node" {
	refuses 1 'did not finish' kv-run --work work --maps 1 --tries 2 --sshlogin 1/node1 \
		--map 'echo {} >>tries; exit 255' --reduce cat
	[ "$(wc -l <tries)" = 2 ]
}

@test "a node killed in a map task" {
	strike KILL map --reduces 1
	is_right counts
	[ "$(tasks_begun map)" = 4 ]
}

@test "a node killed in a reduce task, with transfers" {
	strike KILL reduce --transfer
	is_right counts
	[ "$(tasks_begun map)" = 3 ]
}

@test "a frozen node" {
	strike STOP map --reduces 1 --ssh-timeout 2
	is_right counts
}

@test "a file that is damaged on its way back is made again" {
	# A stand-in for rsync, on this side only, which spoils the first result of map task 2.
	mkdir "$BATS_TEST_TMPDIR/bin"
	cat >"$BATS_TEST_TMPDIR/bin/rsync" <<-END
		#!/bin/sh
		$(command -v rsync) "\$@" || exit
		[ -e map/2/shard1 ] && mkdir "$TRACE/spoilt" 2>/dev/null && echo 'w1	1' >>map/2/shard1
		exit 0
	END
	chmod +x "$BATS_TEST_TMPDIR/bin/rsync"
	PATH=$BATS_TEST_TMPDIR/bin:$PATH count_words "${FEW[@]}" --sshlogin 1/node1 --transfer 2>said | is_right
	grep 'work/map/2: is damaged' said
	[ "$(tasks_begun map)" = 3 ]
}

@test "a recipe takes NODES as a list or a file" {
	cat >Makefile <<-END
		include $ROOT/share/make/common.mk
		counts: text1
		$(printf '\t')\$(call map_reduce,./mapper,kv-sum,${TEXTS[*]},mapper) | cat >\$@
		$(printf '\t')\$(remove_work)
	END
	cat >mapper <<-'END'
		#!/bin/bash
		part=1/1
		[ "$1" != --part ] || { part=$2 && shift 2; }
		cat "$@" | tr ' ' '\n' | awk -v i="${part%/*}" -v n="${part#*/}" 'NF && NR % n == i - 1 { print $1 "\t1" }'
	END
	chmod +x mapper
	for nodes in '' '1/node1 1/node3' "$LOGINS"; do
		env -u MAKEFLAGS make -B NODES="$nodes" MAPS=2 REDUCES=1
		is_right counts
		[ ! -e counts.work ]
	done
}
