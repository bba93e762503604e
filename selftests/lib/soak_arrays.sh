# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Rounds of three arrays, each of which depends on the one before, on a client and three servers.
# Faults follow each other until a round has ended. None of them kills a job or outlasts a lease, so
# every task has to run exactly once. Source soak.sh first.
#
# The file "task-events" has these lines, in the order that they happened:
#
#	array TAG COUNT ID [AFTER]	the array has its id, and depends on the array with the tag AFTER
#	task TAG INDEX			written by the task itself
#	fault KIND NODE...
#	undrain NODE
#	listed ID STATE DONE ORIGIN	the final "lsctl jobs --all"

: "${soak_nodes:?source soak.sh first}" "${soak_lease_s:?}"
array_faults=(crash crash crash split split handover handover absence)
array_tasks=1000

# The server's queue moves while the server is killed, or is cut off.
fault_handover() {
	{ at n1 drain "$1" || echo "the drain of $1 was cut short"; } &>>errors/drain &
	pause 0 300
	if ((RANDOM % 2)); then fault_crash "$1"; else fault_split "$1"; fi
	wait $!
	pause 500 2000
}

# A drain that timed out in a partition can still arrive seconds later, when TCP sends it again.
is_undrained() {
	local node

	for node in "${soak_nodes[@]}"; do
		if [[ $(health "$node") == *"$node:draining"* ]]; then
			echo "undrain $node" >>task-events
			at "$node" undrain
		fi
	done
	for node in "${soak_nodes[@]}"; do
		prints "${soak_nodes[*]/%/:up}" health "$node" || return
	done
}

fault_absence() {
	fault_death n1
}

# submit_array TAG COUNT [AFTER_TAG AFTER_ID]: prints the tag that got an id, and the id.
submit_array() {
	local tries id

	for ((tries = 0; tries < 200; tries++)); do
		# shellcheck disable=SC2016
		if id=$(at "n$((RANDOM % 2 ? 1 : 2 + RANDOM % 3))" submit --array "1-$2" --retries $((RANDOM % 2)) \
			${4:+--after "$4"} sh -c 'echo "task $0 $LOADSHARE_ARRAY_INDEX" >>task-events' "$1.$tries" \
			2>>errors/submit); then
			echo "array $1.$tries $2 $id ${3:-}" >>task-events
			echo "$1.$tries $id"
			return
		fi
		pause 100 200
	done
	fail "submit keeps failing: $(tail -1 errors/submit)"
}

# run_chain ROUND COUNT SEED
run_chain() {
	local last=() link

	RANDOM=$3
	for link in 0 1 2; do
		read -ra last <<<"$(submit_array "$1.$link" $((($2 + link) / 3)) "${last[@]}")"
	done
	await_timeout_s=600 await is_over "${last[1]}"
}

# is_over ID: "wait" fails for as long as the job's origin is out of reach.
is_over() {
	at n2 wait "$1" 2>>errors/wait
}

inject_fault() {
	local fault=${array_faults[RANDOM % ${#array_faults[@]}]} victim=${soak_nodes[RANDOM % 4]}

	[[ $fault != handover ]] || victim=n$((2 + RANDOM % 3))
	echo "fault $fault $victim" >>task-events
	"fault_$fault" "$victim"
	await is_undrained
}

# audit_arrays TASKS <EVENTS
audit_arrays() {
	awk -v wanted="$1" '
	function wrong(tag, what) {
		printf "WRONG: array %s %s\n", tag, what
		wrongs++
	}
	$1 == "array" { count[$2] = $3; id[$2] = $4; after[$2] = $5 }
	$1 == "fault" { faults[$2]++ }
	$1 == "listed" { state[$2] = $3; done[$2] = $4 }
	$1 == "task" {
		if (runs[$2, $3]++)
			wrong($2, "ran task " $3 " again")
		if (!ran[$2]++)
			first[$2] = NR
		last[$2] = NR
	}
	END {
		for (tag in count) {
			total += count[tag]
			arrays++
			if (ran[tag] != count[tag] || done[id[tag]] != count[tag] || state[id[tag]] != "done")
				wrong(tag, "of " count[tag] " ran " ran[tag] ", and is " state[id[tag]] " with " done[id[tag]] " done")
			if (after[tag] != "" && first[tag] < last[after[tag]])
				wrong(tag, "began before " after[tag] " had ended")
		}
		if (total != wanted)
			wrong("count", "is " total " tasks, not " wanted)
		printf "faults: %d agents killed, %d partitions, %d drains with either, %d absences of the client\n",
			faults["crash"], faults["split"], faults["handover"], faults["absence"]
		printf "tasks: %d in %d arrays\nwrong: %d\n", total, arrays, wrongs
		exit wrongs > 0
	}'
}

# soak_arrays TASKS SEED: call it before any agent is started.
soak_arrays() {
	local left=$1 round=0 seed count chain node

	mkdir -p errors
	for node in "${soak_nodes[@]}"; do
		configure "$node" node.cpus=4 "cluster.lease_s=$((2 * soak_lease_s))" "cluster.peers=$(address n2) $(address n3)" \
			"node.role=$([[ $node == n1 ]] && echo client || echo server)"
		start_agent "$node"
	done
	await_all_up "${soak_nodes[@]}"
	RANDOM=$2
	for (( ; left > 0; left -= count)); do
		count=$((left < 6 * array_tasks ? left : 3 * array_tasks))
		round=$((round + 1)) seed=$RANDOM
		run_chain "$round" "$count" "$seed" &
		chain=$!
		until is_gone $chain; do
			inject_fault
			pause 0 3000
		done
		wait $chain
	done
	await is_drained
	lsctl jobs --all --json | jq -r '.[] | "listed \(.id) \(.state) \(.tasks.done) \(.origin)"' >>task-events
	audit_arrays "$1" <task-events
}
