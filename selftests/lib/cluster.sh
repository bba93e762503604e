# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Clusters of real agents on this machine, from the programs on PATH. Each agent is a node of one CPU
# that counts only its own jobs, so what else the machine is doing does not matter.

: "${scratch:?source script.sh first}"
nodes=$scratch/nodes
# Loopback addresses that no other run of the tests has.
network=127.$(($$ / 256 % 255 + 1)).$(($$ % 256))
port=27401
default_settings=()
export LOADSHARE_SOCKET=$nodes/n1.sock

# address NODE: nodes are called n1, n2 and so on.
address() {
	echo "$network.${1#n}:$port"
}

# configure NODE [SECTION.KEY=VALUE]...: writes NODE's configuration. The default seed is n1.
configure() {
	local -A settings=(
		[node.name]=$1 [node.socket]=$nodes/$1.sock [node.state_dir]=$nodes/$1.state
		[node.cpus]=1 [cluster.listen]=$(address "$1") [cluster.peers]=$(address n1)
		[cluster.key_file]=$nodes/key [jobs.allow_root]=yes [jobs.cgroups]=no
		[load.source]=proc [load.module]=no [load.rule]=jobs
	)
	local key

	mkdir -p "$nodes"
	[[ -e $nodes/key ]] || lsctl keygen "$nodes/key"
	for key in "${default_settings[@]}" "${@:2}"; do
		settings[${key%%=*}]=${key#*=}
	done
	for key in "${!settings[@]}"; do
		printf '[%s]\n%s = %s\n' "${key%%.*}" "${key#*.}" "${settings[$key]}"
	done >"$nodes/$1.conf"
}

# at NODE ARGUMENT...: runs lsctl against NODE's agent.
at() {
	lsctl --socket "$nodes/$1.sock" "${@:2}"
}

has_logged() {
	grep -q -- "$2" "$nodes/$1.log"
}

is_ready() {
	has_logged "$1" "is ready on" && return
	! is_gone "$(<"$nodes/$1.pid")" || fail "$1 did not start: $(<"$nodes/$1.log")"
	return 1
}

# exec_on NODE COMMAND...: network.sh replaces this, to enter the node's network namespace.
exec_on() {
	exec "${@:2}"
}

# start_agent NODE: with the file that configure last wrote for NODE.
start_agent() {
	: >"$nodes/$1.log"
	exec_on "$1" env --default-signal AGENT_ONLY=1 loadshared --config "$nodes/$1.conf" \
		</dev/null &>>"$nodes/$1.log" &
	echo $! >"$nodes/$1.pid"
	disown
	await is_ready "$1"
}

signal_agent() {
	kill "-$2" "$(<"$nodes/$1.pid")"
}

# limit_descriptors NODE [SPARE]: lets NODE's agent open only SPARE more, or again as many as it may.
limit_descriptors() {
	local pid limit=0 spare=${2:-} prlimit=(prlimit)

	pid=$(<"$nodes/$1.pid")
	# Root may lack CAP_SYS_RESOURCE, which the agent's own user does not need.
	((EUID)) || prlimit=(setpriv --clear-groups "--reuid=$(ps -o uid:1= "$pid")"
		"--regid=$(ps -o gid:1= "$pid")" prlimit)
	[[ $spare ]] || limit=$("${prlimit[@]}" --pid "$pid" --nofile --output HARD --noheadings --raw)
	while [[ $spare ]] && { [[ -L /proc/$pid/fd/$limit ]] || ((spare--)); }; do
		limit=$((limit + 1))
	done
	"${prlimit[@]}" --pid "$pid" --nofile="$limit:"
}

# stop_agent NODE [SIGNAL]
stop_agent() {
	signal_agent "$1" CONT
	signal_agent "$1" "${2:-TERM}"
	await is_gone "$(<"$nodes/$1.pid")"
	rm "$nodes/$1.pid"
}

# health NODE: every node's health as NODE sees it, such as "n1:up n2:down".
health() {
	at "$1" nodes | awk 'NR > 1 { print $1 ":" $2 }' | paste -sd ' '
}

# running NODE: how many jobs NODE is running.
running() {
	at "$1" status | awk '$1 == "running" { print $2 }'
}

# states NODE: every node's load state as NODE sees it, such as "overloaded underloaded".
states() {
	at "$1" nodes | awk 'NR > 1 { print $3 }' | paste -sd ' '
}

# job_counts NODE: every node's count of running jobs as NODE sees it, such as "1 0". The counts can
# lag behind the states.
job_counts() {
	at "$1" nodes --json | jq -r 'map(.running) | join(" ")'
}

has_queued_job() {
	[[ $(lsctl jobs) == *queued* ]]
}

# await_idle NODE...: until each NODE sees just these nodes, all underloaded.
await_idle() {
	local node

	for node; do
		await prints "$(printf 'underloaded\n%.0s' "$@" | paste -sd ' ')" states "$node"
	done
}

# start_cluster COUNT [SETTING]...
start_cluster() {
	local names node

	mapfile -t names < <(seq -f n%g "$1")
	for node in "${names[@]}"; do
		configure "$node" "${@:2}"
		start_agent "$node"
	done
	await_idle "${names[@]}"
}

# occupy NODE: runs a job on NODE until the test ends. The job's lsctl is $!.
occupy() {
	local before

	before=$(running "$1")
	spawn lsctl --socket "$nodes/$1.sock" run -n --on "$1" sleep 600
	await prints $((before + 1)) running "$1"
}

stop_cluster() {
	local file node died=

	for file in "$nodes"/*.pid; do
		[[ -e $file ]] || continue
		node=$(basename "$file" .pid)
		! is_gone "$(<"$file")" || died+=" $node"
		is_gone "$(<"$file")" || stop_agent "$node"
	done
	rm -rf "$nodes"
	[[ ! $died ]] || fail "agents died:$died"
}
