# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Debian's Slurm, to compare with: a controller, its accounting database and the nodes n1, n2 and so
# on. It runs as root, on loopback. The caller has network and mount namespaces of its own.

: "${scratch:?source script.sh first}"
slurm=$scratch/slurm

# prepare_slurm DIRECTORY: that of "tools/slurm server". Its files then show in /usr.
prepare_slurm() {
	((EUID == 0)) || fail "Slurm's daemons need root"
	mount -t overlay -o "lowerdir=$1/usr:/usr" slurm /usr
	mount -t tmpfs run /run
	mkdir /run/munge /run/mysqld "$slurm"
	export SLURM_CONF=$slurm/slurm.conf
	# With no other address than its own, getaddrinfo() does not resolve 127.0.0.1.
	ip link set lo up
	ip address add 192.0.2.1/32 dev lo
	(umask 77 && head -c 128 /dev/urandom >"$slurm/munge.key")
	spawn munged --foreground --force --key-file="$slurm/munge.key" --seed-file="$slurm/munge.seed" \
		2>"$slurm/munge.log"
	disown
	await test -S /run/munge/munge.socket.2
}

start_accounting() {
	local database=(--no-defaults --user=root --datadir="$slurm/database")

	mariadb-install-db "${database[@]}" >"$slurm/database.log"
	spawn mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 \
		--innodb-flush-log-at-trx-commit=0 2>>"$slurm/database.log"
	disown
	await test -S /run/mysqld/mysqld.sock
	printf '%s\n' DbdHost=localhost DbdAddr=127.0.0.1 SlurmUser=root StorageHost=127.0.0.1 \
		StorageType=accounting_storage/mysql StorageUser=root "PidFile=$slurm/slurmdbd.pid" |
		install -m 600 /dev/stdin "$slurm/slurmdbd.conf"
	spawn slurmdbd -D 2>"$slurm/slurmdbd.log"
	disown
	await grep -q 'slurmdbd version .* started' "$slurm/slurmdbd.log"
}

# start_slurm COUNT LINE...: the lines of slurm.conf that describe COUNT nodes, and any others.
start_slurm() {
	local node

	rm -rf "$slurm/state"
	mkdir "$slurm/state"
	printf '%s\n' ClusterName=loadshare "SlurmctldHost=$(hostname -s)(127.0.0.1)" SlurmUser=root \
		"StateSaveLocation=$slurm/state" "SlurmdSpoolDir=$slurm/state/%n" \
		"SlurmctldPidFile=$slurm/slurmctld.pid" "SlurmdPidFile=$slurm/%n.pid" \
		ProctrackType=proctrack/linuxproc SelectType=select/cons_tres MailProg=/bin/true \
		SlurmdParameters=config_overrides "${@:2}" >"$SLURM_CONF"
	spawn /usr/sbin/slurmctld -D 2>"$slurm/slurmctld.log"
	disown
	for node in $(seq -f n%g "$1"); do
		spawn /usr/sbin/slurmd -D -N "$node" 2>"$slurm/$node.log"
		disown
	done
	await prints "$1 idle" /usr/bin/sinfo --noheader --format='%D %T' --partition=all
}

# slurm_node NAME ATTRIBUTE...: a line for start_slurm.
slurm_node() {
	echo "NodeName=$1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=$((17000 + ${1#n})) ${*:2}"
}
