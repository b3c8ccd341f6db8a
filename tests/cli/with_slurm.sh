#!/usr/bin/env bash
# with_slurm.sh FOLDER COMMAND...: run the command beside a one-node Slurm of two CPUs, which keeps
# its files in FOLDER.  Needs root.  In their own namespaces the daemons can meet no other Slurm,
# and they end with the command.
set -euo pipefail

[ $$ = 1 ] || exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
home=$1
shift
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, Slurm resolves no address
mkdir -p "$home"/{state,spool}
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES
END

/usr/sbin/mungekey --create --keyfile="$home/munge.key"
/usr/sbin/munged --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
	--pid-file="$home/munged.pid" --log-file="$home/munged.log" --seed-file="$home/munged.seed" \
	2>"$home/munged.err"
/usr/sbin/slurmctld -i
/usr/sbin/slurmd
until [ "$(sinfo --noheader --format=%t)" = idle ]; do
	((SECONDS < 60)) || { tail "$home"/*.log >&2 && exit 1; }
	sleep 0.2
done
"$@"
