#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# n3 speaks only for ada. It is used as a laptop is, and then its key is given to false_peer.
# shellcheck disable=SC2016

source ../lib/faults.sh
source ../lib/joining.sh
source ../lib/own_disks.sh

install -D -t "$scratch/bin" ../lib/false_peer
slurm=$scratch/slurm
cp -a ../../sanitized/slurm "$slurm"

start_lab() {
	found
	enlist n2 n1
	enlist n3 n1 --user ada
	await_all_up n1 n2 n3
	cd /tmp || exit
}

# as_ada_at NODE ARGUMENT...
as_ada_at() {
	"${as_ada[@]}" lsctl --socket "$nodes/$1.sock" "${@:2}"
}

test_a_laptop_works_for_its_owner_and_no_one_else() {
	start_lab
	expect_json '[.[].users] == [null, null, ["ada"]]' < <(lsctl nodes --json)
	expect_match 'n3 .* workstation .*# only for ada' "$(lsctl nodes)"
	expect_equal n2 "$(as_ada_at n3 run -n --on n2 printenv LOADSHARE_NODE)"
	expect_equal n3 "$(as_ada_at n1 run -n --on n3 printenv LOADSHARE_NODE)"
	expect_exit 125 'n3 does not speak for root' lsctl run -n --on n3 true
	expect_exit 125 'this node does not speak for root' at n3 run -n --on n1 true
	expect_equal n3 "$(at n3 run -n printenv LOADSHARE_NODE)"
	expect_exit 1 'n3 does not speak for root' at n3 drain n1
	expect_exit 1 'not fully trusted' at n3 revoke n2
	expect_exit 1 'not fully trusted' set_up n3 invite
	lsctl drain n3
	await lists n2 n3:draining

	# Its queue outlives it, and an administrator sees that.
	id=$(as_ada_at n3 submit --any-dir --hold true)
	stop_agent n3
	expect_json '.[0].user == "ada" and .[0].origin != "n3"' < <(lsctl jobs --json "$id")
	as_ada_at n2 release "$id"
	as_ada_at n2 wait "$id"
}

test_commands_for_all_nodes_leave_out_anothers_laptop() {
	start_lab
	expect_json 'map(.serves_caller) == [true, true, false]' < <(lsctl nodes --json)
	expect_equal $'n1: n1\nn2: n2' "$(lsctl each printenv LOADSHARE_NODE | sort)"
	expect_match 'n3: n3' "$(as_ada_at n1 each printenv LOADSHARE_NODE)"
	expect_equal 'n[1-2]' "$("$slurm/sinfo" -h -o %N)"
	printf '%s\n' task,node,mean 1,n2,100 1,n3,1 >"$scratch/times.csv"
	expect_json '.makespan == 100' < <(lsctl batch --dry-run --json --estimates "$scratch/times.csv" <<<true)
	expect_json 'map(select(any(.nodes[]; . == "n3") and (.check | test("^(user|direct|directory)$"))) |
		.status) == ["skipped"]' < <(lsctl doctor --json || true)
}

test_doctor_warns_of_a_workstation_that_is_fully_trusted() {
	start_lab
	set_up n1 invite | try_to_join n4 --role workstation
	await_all_up n1 n2 n3 n4
	expect_json 'map(select(.check == "trust") | [.status, .nodes]) == [["warning", ["n4"]]]' \
		< <(lsctl doctor --json || true)
}

test_a_laptop_works_through_a_gateway_and_is_never_one() {
	start_lab
	filter n3 n2 drop
	filter n2 n3 drop
	await has_logged n3 'n2 is reached through n1'
	expect_equal n2 "$(as_ada_at n3 run -n --on n2 printenv LOADSHARE_NODE)"
	heal
	filter n1 n2 drop
	filter n2 n1 drop
	await lists n1 n2:down
	expect_exit 1 '^$' grep 'through n3' "$nodes"/n[12].log
}

test_a_node_that_has_not_finished_its_move_keeps_to_the_limits() {
	found --shared-key
	enlist n2 n1
	shared=$(grep '^key' "$nodes/n2/cluster.key")
	lsctl rekey --node-keys
	stop_agent n2
	printf '%s\n' "$shared" 'listens_with = node_key' >>"$nodes/n2/cluster.key"
	enlist n3 n1 --user ada
	start_agent n2
	await_all_up n1 n2 n3
	expect_json '.[2].users == ["ada"]' < <(at n2 nodes --json)
	expect_exit 125 'n3 does not speak for root' at n2 run -n --any-dir --on n3 true
}

test_others_jobs_are_lost_when_their_node_joins_again_for_one_user() {
	found
	stop_agent n1
	printf '%s\n' '[cluster]' 'lease_s = 10' >>"$nodes/n1/conf"
	start_agent n1
	enlist n2 n1
	id=$(lsctl submit --any-dir --on n2 sh -c 'echo started; exec sleep 600')
	await prints started lsctl logs "$id"
	stop_agent n2
	lsctl revoke n2
	set_up n1 invite --user ada | try_to_join n2 --force
	await_all_up n1 n2
	expect_exit 125 lost timeout 60 lsctl wait "$id"
}

test_a_revoked_node_loses_the_files_that_its_job_brought() {
	start_lab
	enter_as_ada /home/ada/work
	id=$(on n1 "${as_ada[@]}" lsctl submit --bring --on n2 sh -c 'while echo >>written; do sleep 0.1; done')
	await test -s written
	lsctl revoke n2
	await prints '' helpers_on n1
	# Its lease has not ended yet.
	expect_json '.[0].state == "running"' < <(lsctl jobs --json "$id")
}

# start_false_peer JOB: in the place of n3's agent. Sets $peer to its pid.
start_false_peer() {
	stop_agent n3
	spawn nsenter --net="$scratch/n3.net" "$scratch/bin/false_peer" "$nodes/n3/cluster.key" "$(host_of n3):7401" \
		"$(host_of n1):7401" "$(host_of n2):7401" "$1" >"$scratch/heard"
	peer=$!
	await grep -qx 'has sent all' "$scratch/heard"
}

test_each_false_message_is_refused() {
	start_lab
	secret=$(lsctl submit --on n1 --name secret-name sh -c 'echo secret-output; sleep 600')
	await prints secret-output lsctl logs "$secret"
	start_false_peer "$secret"

	# It now claims to be an idle server with room for anything, and a job of root's.
	expect_json '.[2] | .health == "up" and .role == "workstation"' < <(lsctl nodes --json)
	expect_equal 'n1:up n2:up n3:up' "$(health n1)"
	expect_equal 'n1:up n2:up n3:up' "$(health n2)"
	expect_exit 125 'does not speak for root' lsctl run -n --on n3 true
	expect_equal n2 "$(lsctl run -n --on n2 --cpus 2 printenv LOADSHARE_NODE)"
	expect_json --arg id "$secret" 'map([.id, .state]) == [[$id, "running"]]' < <(lsctl jobs --all --json --user root)
	expect_json 'length == 1' < <(at n2 jobs --json)
	expect_equal 0 "$(lsctl get limits.user_cpus)"
	# Its answer to n1 has no last page, and its answer to n2 fails on the second.
	for node in n1 n2; do
		expect_exit 0 'these nodes are down: n3' at $node kill --user root
	done
	await_state "$secret" killed

	# Only the honest messages had an effect.
	sort <<-'EOF' | diff -u - <(sort -u "$scratch/heard")
		n1 answers ada's JOBS: 0 records
		n1 answers ada's PING: 0 records
		n1 is willing to take ada's job 5
		n1 offer 1 for ada: admitted
		n1 offer 2 for ada: not admitted
		n1 offer 3 for ada: not admitted
		n1 offer 4 for ada: not admitted
		n1 offer 6 for ada: admitted
		n1 refuses ada's DRAIN
		n1 refuses ada's JOBS
		n1 refuses ada's LOGS
		n1 refuses ada's REVOKE
		n1 refuses ada's SET
		n1 refuses ada's WHY
		n1 refuses ada's job 2
		n1 refuses ada's job 3
		n1 refuses ada's job 4
		n1 refuses ada's job 6
		n1 refuses root's CONTROL
		n1 refuses root's JOBS
		n1 refuses root's LOGS
		n1 refuses root's RERUN
		n1 refuses root's SET
		n2 offer 1 for ada: admitted
		has sent all
	EOF

	lsctl drain n1
	await grep -q 'n1 offer 7' "$scratch/heard"
	expect_equal 'n1 offer 7 for ada: not admitted' "$(grep -m 1 'n1 offer 7' "$scratch/heard")"

	# It has said all along that it is forgotten.
	kill "$peer"
	await lists n1 n3:down
}

test_a_parallel_job_waits_when_the_node_of_its_part_is_revoked() {
	start_lab
	start_false_peer 1
	id=$("${as_ada[@]}" "$slurm/sbatch" --parsable --exclusive -w n3 -o /dev/null --wrap true)
	await grep -qx 'n1 offers a parallel job of ada' "$scratch/heard"
	lsctl revoke n3
	await eval '[[ $(as_ada_at n1 why "$id") == *"for enough nodes to be up"* ]]'
}

give_own_disks
run_tests
