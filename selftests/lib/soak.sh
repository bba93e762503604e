# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Rounds of jobs on four nodes, each round with one fault. The seed fixes the jobs and the faults, but
# not how they interleave. All that happens is appended to the file "events", which audit.sh reads.

source ../lib/audit.sh

: "${nodes:?source cluster.sh first}"
soak_nodes=(n1 n2 n3 n4)
# A supervisor ends its job 5 s before the lease expires. A short fault must end well before then.
soak_lease_s=15
soak_faults=(crash crash crash split block death isolation descriptors)
round_jobs=200

# The job's arguments are its tag and a file. It runs until that file is removed, and holds a lock
# meanwhile, so that a second attempt can tell that the first is still running.
# shellcheck disable=SC2016
soak_job='exec 9>>"locks/$0"; flock -n 9 || echo "overlap $0" >>events
	echo "start $0 $LOADSHARE_NODE" >>events
	while [ -e "$1" ]; do sleep 0.2; done
	echo "finish $0" >>events; echo "$0"'

note() {
	echo "$*" >>events
}

# pause LEAST_MS MOST_MS
pause() {
	sleep "$(($1 + RANDOM % ($2 - $1)))e-3"
}

fault_crash() {
	stop_agent "$1" KILL
	pause 0 500
	start_agent "$1"
}

fault_split() {
	partition "$@"
	pause 1000 4000
	heal
}

fault_block() {
	block_connections "$1" "${2:-n$((${1#n} % 4 + 1))}"
	pause 1000 4000
	heal
}

fault_death() {
	cut_power "$1"
	pause 0 3000
	heal
	start_agent "$1"
}

fault_isolation() {
	partition "$1"
	sleep $((soak_lease_s + 2))
	heal
}

fault_descriptors() {
	limit_descriptors "$1" $((RANDOM % 6))
	rm gate
	pause 2000 4000
	limit_descriptors "$1"
}

# process_tree PID...: these processes and their descendants.
process_tree() {
	local pid children

	for pid; do
		echo "$pid"
		children=()
		read -ra children 2>/dev/null <"/proc/$pid/task/$pid/children" || true
		process_tree "${children[@]}"
	done
}

# As Ctrl-Z on the two scripts that submit jobs, some of which end meanwhile.
fault_stop() {
	local pids

	mapfile -t pids < <(process_tree "$first" "$second")
	kill -STOP "${pids[@]}" 2>/dev/null || true
	pause 0 $((soak_lease_s * 1000))
	rm gate
	sleep $((soak_lease_s + 2))
	kill -CONT "${pids[@]}" 2>/dev/null || true
}

# The node hears nothing while its jobs end, and wakes before its network is back.
fault_sleep() {
	signal_agent "$1" STOP
	partition "$1"
	rm gate
	sleep $((soak_lease_s + 2))
	signal_agent "$1" CONT
	pause 0 3000
	heal
}

# run_attached TAG ORIGIN GATE [OPTION]...
run_attached() {
	local status=0 output

	output=$(at "$2" run -n "${@:4}" sh -c "$soak_job" "$1" "$3" 2>"errors/$1") || status=$?
	note ran "$1" "$2" "$status" "$output"
}

# submit_some COUNT PREFIX SEED: submits until COUNT jobs have ids. The first three run until the
# fault is over.
submit_some() {
	local left=$1 tries=0 tag origin gate options retries id

	RANDOM=$3
	while ((left)); do
		tag=$2.$((++tries)) origin=${soak_nodes[RANDOM % 4]} retries=$((RANDOM % 2 * 3))
		gate=none options=()
		((tries > 3)) || gate=gate
		((RANDOM % 2)) || options=(--on "${soak_nodes[RANDOM % 4]}")
		if ((RANDOM % 20 == 0 || tries == 1)); then
			run_attached "$tag.run" "$origin" $gate "${options[@]}" &
		fi
		if id=$(at "$origin" submit --retries $retries "${options[@]}" \
			sh -c "$soak_job" "$tag" $gate 2>>errors/submit); then
			note submitted "$tag" "$origin" $retries "$id"
			left=$((left - 1))
		else
			note submitted "$tag" "$origin" $retries
			((tries < $1 * 10 + 100)) || fail "submit keeps failing: $(tail -1 errors/submit)"
		fi
	done
	wait
}

has_submitted() {
	awk -v prefix="submitted $1." -v least="$2" \
		'index($0, prefix) == 1 { count++ } END { exit count < least }' events
}

is_drained() {
	local listing

	listing=$(lsctl jobs) && [[ $listing != *$'\n'* ]]
}

show_what_is_left() {
	local node

	is_drained && return
	lsctl jobs | grep -E '^[0-9a-f_]+ ' | cut -c -50
	for node in "${soak_nodes[@]}"; do
		at "$node" nodes
	done
}

# soak_round NUMBER COUNT FAULT
soak_round() {
	local victims=("${soak_nodes[RANDOM % 4]}") other=${soak_nodes[RANDOM % 4]} first second seed

	[[ $3 != split && $3 != block || $other == "${victims[0]}" ]] || victims+=("$other")
	note round "$1" "$3" "${victims[@]}"
	touch gate
	# The seed is drawn here, since bash reseeds RANDOM in a subshell.
	seed=$RANDOM
	submit_some $(($2 / 2)) "$1.a" "$seed" &
	first=$!
	submit_some $(($2 - $2 / 2)) "$1.b" $((seed + 1)) &
	second=$!
	await has_submitted "$1" $(($2 / 4 + RANDOM % ($2 / 2 + 1)))
	"fault_$3" "${victims[@]}"
	await_all_up "${soak_nodes[@]}"
	rm -f gate
	await is_gone $first
	await is_gone $second
	wait $first
	wait $second
	await is_drained
}

# soak JOBS SEED: call it in an empty directory, before any agent is started.
soak() {
	local left=$1 rounds=$(($1 / round_jobs)) round count unused=() index

	mkdir locks errors
	start_cluster 4 node.cpus=4 cluster.lease_s=$soak_lease_s
	defer show_what_is_left
	RANDOM=$2
	((rounds > ${#soak_faults[@]})) || rounds=${#soak_faults[@]}
	for ((round = 1; round <= rounds; round++)); do
		# Faults are drawn without replacement, so that even a short run has every kind.
		((${#unused[@]})) || unused=("${soak_faults[@]}")
		index=$((RANDOM % ${#unused[@]})) count=$((left / (rounds - round + 1)))
		soak_round $round "$count" "${unused[index]}"
		unused=("${unused[@]:0:index}" "${unused[@]:index+1}") left=$((left - count))
	done
	await_all_up "${soak_nodes[@]}"
	lsctl jobs --all --json | jq -r '.[] | "listed \(.id) \(.state) \(.node) \(.note)"' >>events
	audit "$1" <events
}
