# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Gives each node of cluster.sh a network namespace on one bridge, and breaks what is between them.
# Packets are dropped where they arrive, so that their sender learns nothing.

[[ ${ISOLATED_PID:-} == "$$" ]] || fail "source isolate.sh first"
: "${scratch:?source script.sh first}" "${nodes:?source cluster.sh first}" "${port:?}"
network=192.0.2
machines=()

exec_on() {
	exec nsenter --net="$scratch/$1.net" "${@:2}"
}

# on NODE COMMAND...
on() (
	exec_on "$@"
)

host_of() {
	echo "$network.${1#n}"
}

# The same on each of its networks, so that a filter need not know its addresses.
hardware_of() {
	printf '02:00:00:00:00:%02x\n' "${1#n}"
}

add_machine() {
	touch "$scratch/$1.net"
	unshare --net="$scratch/$1.net" true
	defer umount --lazy "$scratch/$1.net"
	on "$1" ip link set dev lo up
	on "$1" nft 'add table inet faults
		add chain inet faults input { type filter hook input priority 0; }'
	machines+=("$1")
}

# plug NODE DEVICE BRIDGE ADDRESS/LENGTH [FLAG]
plug() {
	ip link add name "$1-$2" up master "$3" type veth \
		peer name "$2" address "$(hardware_of "$1")" netns "$scratch/$1.net"
	on "$1" ip -batch - <<-EOF
		link set dev $2 up
		address add $4 dev $2 ${5:-}
	EOF
}

# make_network COUNT: once for the whole script.
make_network() {
	local node

	ip link add name hub up type bridge || fail "cannot make a bridge"
	for node in $(seq -f n%g "$1"); do
		add_machine "$node" || fail "cannot make a machine for $node"
		plug "$node" eth0 hub "$(host_of "$node")/24" || fail "cannot connect $node"
	done
}

# filter FROM TO RULE...
filter() {
	on "$2" nft add rule inet faults input ether saddr "$(hardware_of "$1")" "${@:3}"
}

# block_calls FROM TO: as a firewall does. Connections that TO makes still work.
block_calls() {
	filter "$1" "$2" tcp dport "$port" drop
}

# partition NODE...: these from the rest.
partition() {
	local inside outside

	for outside in "${machines[@]}"; do
		[[ " $* " != *" $outside "* ]] || continue
		for inside; do
			filter "$inside" "$outside" drop
			filter "$outside" "$inside" drop
		done
	done
}

heal() {
	local node

	for node in "${machines[@]}"; do
		on "$node" nft flush chain inet faults input
	done
}

# calls FROM TO: the connections that FROM has made.
calls() {
	on "$1" ss -Htn state established dst "$(address "$2")"
}

# reset_calls FROM TO: each is reset when it next carries something.
reset_calls() {
	[[ $(calls "$1" "$2") ]] || fail "$1 has no connection to $2"
	filter "$1" "$2" tcp dport "$port" reject with tcp reset
	await prints '' calls "$1" "$2"
	heal
}

# processes_on NODE: only what this script started can be in the namespace.
processes_on() {
	local process

	for process in /proc/[0-9]*; do
		[[ ! $process/ns/net -ef $scratch/$1.net ]] || echo "${process#/proc/}"
	done
}

# kill_processes_on NODE: fails if there were any. All stop first, so that none sees another die.
kill_processes_on() {
	local pids

	mapfile -t pids < <(processes_on "$1")
	((${#pids[@]})) || return 0
	kill -STOP "${pids[@]}" 2>/dev/null || true
	kill -KILL "${pids[@]}" 2>/dev/null || true
	return 1
}

# cut_power NODE: no one is told. It stays cut off until heal.
cut_power() {
	partition "$1"
	await kill_processes_on "$1"
	await is_gone "$(<"$nodes/$1.pid")"
	rm "$nodes/$1.pid"
}

# clear_machines: of jobs that have outlived their agents, and of faults.
clear_machines() {
	local node

	for node in "${machines[@]}"; do
		await kill_processes_on "$node"
	done
	heal
}

# await_whole NODE...: until each sees these up, and no others.
await_whole() {
	local node

	for node; do
		await prints "${*/%/:up}" health "$node"
	done
}
