# Three real sshd nodes, node1 to node3, on loopback with throw-away keys: `load nodes`, call
# start_nodes, and stop_nodes in teardown.  $LOGINS is then a file for --sshloginfile.  Each node
# has a home of its own, $NODES_HOME/nodeN, and a task finds its node's name in $NODE.

start_nodes() {
	local node
	[ -x /usr/sbin/sshd ] || skip "needs sshd"
	[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
	NODES_HOME=$BATS_TEST_TMPDIR/nodes
	LOGINS=$NODES_HOME/logins
	mkdir "$NODES_HOME"
	ssh-keygen -q -t ed25519 -N '' -f "$NODES_HOME/host_key"
	ssh-keygen -q -t ed25519 -N '' -f "$NODES_HOME/user_key"
	echo "nodes $(cat "$NODES_HOME/host_key.pub")" >"$NODES_HOME/known_hosts"
	cat >"$NODES_HOME/ssh_config" <<-END
		HostName 127.0.0.1
		HostKeyAlias nodes
		StrictHostKeyChecking yes
		UserKnownHostsFile $NODES_HOME/known_hosts
		IdentityFile $NODES_HOME/user_key
		IdentitiesOnly yes
		IdentityAgent none
		KexAlgorithms curve25519-sha256
		ControlMaster auto
		ControlPath $NODES_HOME/%n.socket
		ControlPersist 60
	END
	for node in node1 node2 node3; do
		start_node $node
		echo "1/$node" >>"$LOGINS"
	done
	export PARALLEL_SSH="ssh -F $NODES_HOME/ssh_config"
}

# Ports are drawn until one is free.
start_node() {
	local home=$NODES_HOME/$1 port pid
	mkdir "$home"
	for _ in {1..20}; do
		port=$((20000 + SRANDOM % 10000))
		cat >"$home.config" <<-END
			ListenAddress 127.0.0.1:$port
			HostKey $NODES_HOME/host_key
			AuthorizedKeysFile $NODES_HOME/user_key.pub
			PidFile $home.pid
			StrictModes no
			UsePAM no
			PasswordAuthentication no
			SetEnv HOME=$home NODE=$1 TMPDIR=$NODES_HOME
			ForceCommand cd && exec bash --norc -c "\$SSH_ORIGINAL_COMMAND"
		END
		/usr/sbin/sshd -D -f "$home.config" -E "$home.log" 3>&- >/dev/null 2>&1 &
		pid=$!
		disown
		until [ -s "$home.pid" ] || ! kill -0 $pid 2>/dev/null; do sleep 0.02; done
		[ ! -s "$home.pid" ] || break
	done
	[ -s "$home.pid" ] || { cat "$home.log" && return 1; }
	printf 'Host %s\n\tPort %s\n' "$1" "$port" >>"$NODES_HOME/ssh_config"
}

# signal_node SIGNAL NODE: to its sshd and to everything that runs under it.
signal_node() {
	local pid_file=$NODES_HOME/$2.pid
	[ ! -e "$pid_file" ] || signal_tree "$1" "$(cat "$pid_file")"
	[ "$1" != KILL ] || rm -f "$pid_file"
}

stop_nodes() {
	local node
	[ -n "${NODES_HOME-}" ] || return 0
	for node in node1 node2 node3; do
		signal_node KILL $node
	done
}
