#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What the Slurm commands do that cannot be compared with Slurm: refusals, and loadshare's own jobs.
# shellcheck disable=SC2016

source ../lib/isolate.sh
source ../lib/slurm.sh

manual=$(realpath ../../../Documentation/users/slurm.md)
commands=(sacct salloc sbatch scancel scontrol sinfo squeue srun)

# options_of COMMAND KIND: from its help, each with "=" if it needs a value.
options_of() {
	"$1" --help | sed -n "/^$2:/,/^\$/p" | { grep -oP -- '--[\w-]+=?' || true; }
}

test_the_version_names_both() {
	for command in "${commands[@]}"; do
		expect_match '^slurm 22\.05\.8 \(loadshare [0-9.]+\)$' "$($command --version)"
	done
}

test_each_unsupported_option_is_refused_by_name() {
	local count=0

	for command in "${commands[@]}"; do
		for name in $(options_of "$command" Refused); do
			[[ $command == s@(batch|run|alloc) ]] && status=255 || status=1
			expect_exit "$status" "${name%=} is not supported by loadshare" "$command" "${name/%=/=1}" true
			count=$((count + 1))
		done
	done
	expect_between 60 200 $count
	for option in --begin=now+1hour --dependency=after:1 --dependency=aftercorr:1 \
		'--dependency=afterok:1?afterok:2' --distribution=plane=2 --exclusive=user \
		'--constraint=[fast|big]' '--constraint=fast*2'; do
		expect_exit 1 "${option%%=*}.* not supported by loadshare" sbatch "$option" --wrap true
	done
	expect_exit 1 '--mpi=pmix is not supported' srun --mpi=pmix true
	expect_exit 1 'the only cluster is loadshare' sbatch -M other --wrap true
	expect_exit 255 'SBATCH_RESERVATION is set, and --reservation is not' env SBATCH_RESERVATION=a sbatch --wrap true
	expect_exit 1 "'update' is not supported" scontrol update JobId=1 TimeLimit=5
	expect_exit 1 "'%z' is not supported" squeue -o %z
	expect_no_output squeue -h
}

test_the_manual_lists_each_ignored_and_refused_option() {
	for kind in Ignored Refused; do
		section=$(sed -n "/^## $kind/,/^## [^${kind:0:1}]/p" "$manual")
		for command in "${commands[@]}"; do
			for name in $(options_of "$command" $kind); do
				expect_match "\`${name%=}\`" "$section"
			done
		done
	done
}

test_a_bad_script_names_its_line_and_queues_nothing() {
	while IFS='|' read -r line message; do
		script '#SBATCH -n 1' "$line" true
		expect_exit 255 "job.sh: line 3: $message" sbatch job.sh
	done <<-'EOF'
		#SBATCH -J "open|the quote " is not closed
		#SBATCH -n 1 \|a backslash does not continue
		#SBATCH –time=5|'–time=5' is not an option; it has a character that is not ASCII
		#SBATCH --time|--time needs a value
		#SBATCH --hold=yes|--hold takes no value
		#SBATCH --me=1|there is no option --me=1, or it is short for several
		#SBATCH hetjob|hetjob is not supported
	EOF
	script '#PBS -l nodes=2' true
	expect_exit 255 '#PBS lines are not supported' sbatch job.sh
	expect_exit 1 'larger than 1 MiB' sbatch < <(echo '#!/bin/sh' && endless_line)
	expect_no_output squeue -h
}

test_names_and_patterns_stay_text() {
	name=$'$(touch x) %j \e[2J'
	submit -J "$name" --comment "$name" -o '%x.out' --wrap 'printf %s "$SLURM_JOB_NAME"'
	finish
	expect_equal "$name" "$(<"$name.out")"
	expect_equal 1 "$(find . -type f | wc -l)"
	expect_no_match $'\e' "$(squeue -t all -j "$id" -o '%j %k' && sacct -j "$id" -o jobname%40 && scontrol show job "$id")"
	expect_exit 1 'no node has the label name__n1' sbatch -C 'name==n1' --wrap true
}

test_a_partition_with_a_hyphen_and_a_gpu_type_are_labels() {
	configure n4 'node.labels=gpu_long a100' jobs.gpus=0
	start_agent n4
	defer lsctl forget n4
	defer await prints 'down*' sinfo -h -n n4 -p all -o %t
	defer stop_agent n4
	await prints gpu_long sinfo -h -p gpu_long -o %R
	expect_equal n4 "$(srun -p gpu-long --gres gpu:a100:1 printenv SLURMD_NODENAME)"
	expect_exit 1 'no node has a GPU of the type v100' srun --gres gpu:v100:1 true
}

test_jobs_from_lsctl_are_listed_and_cancelled() {
	id=$(lsctl submit --name own --cpus 2 --on n3 sleep 600)
	reach RUNNING
	expect_equal "$id own all 2 n3 sleep 600" "$(squeue -h -o '%i %j %P %C %N %o')"
	scancel "$id"
	reach CANCELLED
}

test_srun_is_listed_and_cancelled_by_its_decimal_id() {
	spawn srun -J alone sh -c 'echo $SLURM_JOB_ID >id; sleep 600'
	await test -s id
	expect_equal "$(<id) alone R" "$(squeue -h -j "$(<id)" -o '%i %j %t')"
	scancel "$(<id)"
	expect_status 143 $!
}

test_a_task_is_found_by_its_own_number() {
	submit -a 7 --wrap 'echo $SLURM_JOB_ID >number'
	finish
	expect_equal "${id}_7|$(<number)" "$(sacct -nPX -j "$(<number)" -o jobid,jobidraw)"
}

test_a_job_that_requeues_itself_runs_again_before_its_dependants() {
	script 'echo "run ${SLURM_RESTART_COUNT-0}"' '[ "$SLURM_RESTART_COUNT" = 2 ] && exit' \
		'trap "" TERM' 'scontrol requeue $SLURM_JOB_ID && echo asked' 'exit 1'
	submit -o log --open-mode append job.sh
	first=$id
	spawn lsctl wait "$id"
	expect_equal $'run 0\nasked\nrun 1\nasked\nrun 2' "$(batch -d "afterok:$id" --wrap 'grep -v CANCELLED log')"
	expect_status 0 $!
	expect_match 'JobState=COMPLETED.*Restarts=2 ' "$(scontrol -o show job "$first")"
	expect_exit 1 'has ended' scontrol requeue "$first"
}

test_a_requeue_survives_a_restart_of_the_origin() {
	script '[ "$SLURM_RESTART_COUNT" ] && exit' 'trap "" TERM' 'touch ready' \
		'until [ -e leave ]; do sleep 0.05; done; exit 1'
	submit -w n2 job.sh
	await test -e ready
	scontrol requeue "$id"
	stop_agent n1 KILL
	touch leave
	start_agent n1
	lsctl wait "$id"
	expect_json '.[0].restarts == 1' < <(lsctl jobs --json "$id")
	await_idle n1 n2 n3
}

test_a_cancel_overrides_a_requeue() {
	submit --wrap 'trap "" TERM; touch ready; until [ -e leave ]; do sleep 0.05; done'
	await test -e ready
	scontrol requeue "$id"
	scancel "$id"
	touch leave
	reach CANCELLED
}

test_the_time_limit_gives_the_state_timeout() {
	id=$(lsctl submit --time 0.1s sleep 600)
	reach TIMEOUT
}

test_several_nodes_are_held_for_the_whole_job_and_then_freed() {
	submit -N 3 -c 4 --wrap 'touch ready; sleep 600'
	await test -e ready
	await prints '12/0/0/12' sinfo -h -p all -o %C
	expect_equal "$id n[1-3]" "$(squeue -h -o '%i %N')"
	scancel "$id"
	await prints '0/12/0/12' sinfo -h -p all -o %C
}

test_jobs_of_several_nodes_from_two_origins_all_finish() {
	for node in n1 n2 n3 n1 n2 n3; do
		LOADSHARE_SOCKET=$nodes/$node.sock sbatch -Q -N 2 -c 3 -o /dev/null --wrap 'srun sh -c "echo >>log"'
	done
	await prints '' squeue -h
	expect_equal 12 "$(wc -l <log)"
}

test_exclusive_jobs_take_all_the_idle_nodes() {
	submit -a 0-2 --exclusive -o /dev/null --wrap 'sleep 600'
	await prints $'n1\nn2\nn3' squeue -h -t R -o %N -S N
	scancel "$id"
	await prints '0/12/0/12' sinfo -h -p all -o %C
}

test_a_singleton_waits_though_a_job_before_it_is_cancelled() {
	submit -H -J chain --wrap true
	first=$id
	submit -J chain -d singleton --wrap true
	second=$id
	submit -J chain -d singleton --wrap true
	scancel "$second"
	await prints "afterany:$first(unfulfilled)" squeue -h -j "$id,$id" -o %E
	scancel -n chain
}

test_a_task_that_reads_no_stdin_does_not_hold_up_a_file() {
	seq 200000 >big
	mkfifo pipe
	expect_equal 200000 "$(batch -n 2 --wrap \
		'srun sh -c "[ \$SLURM_PROCID = 1 ] && exec cat pipe; wc -l; : >pipe" <big')"
}

test_an_allocation_is_not_requeued() {
	expect_exit 1 'is from salloc or srun' salloc sh -c 'scontrol requeue $SLURM_JOB_ID'
}

test_a_job_of_several_nodes_counts_once_in_the_limits() {
	lsctl set --all limits.user_cpus 4
	defer lsctl set --all limits.user_cpus 0
	expect_equal $'x\nx' "$(batch -N 2 -c 2 --wrap 'srun echo x')"
	expect_exit 1 '6 CPUs are more than limits.user_cpus' sbatch -N 3 -c 2 --wrap true
}

test_a_job_that_loses_a_node_fails() {
	submit -w n1,n3 -o out --wrap 'touch ready; sleep 600'
	await test -e ready
	lsctl kill "$(lsctl jobs --json | jq -r '.[] | select(.node == "n3") | .id')"
	reach FAILED
	expect_match 'DUE TO NODE FAILURE' "$(<out)"
}

test_an_allocation_ends_with_salloc() {
	spawn salloc -Q sh -c 'echo $SLURM_JOB_ID >id; exec sleep 600'
	await test -s id
	kill -KILL $!
	id=$(<id)
	reach FAILED
}

test_an_interrupted_salloc_leaves_the_queue() {
	spawn salloc --hold true
	await prints PD squeue -h -o %t
	await grep -q '^SigCgt.*4..3$' /proc/$!/status
	kill -INT $!
	expect_status 1 $!
	expect_no_output squeue -h
}

ip link set lo up
start_lab 1000M
run_tests
