# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For tests of clusters on this machine, with the programs that were built with the sanitizers.

source ../lib/harness.sh
source ../lib/cluster.sh

PATH=$(realpath ../../sanitized/bin):$PATH

# These agents compete for the same cores, so their first calibrations can differ by half. Nor
# are this machine's GPUs theirs. The agents of a release, which compat runs, lack both settings.
[[ ${RELEASE:-} ]] || default_settings=(node.calibrate=no jobs.gpus=none)

# Supervisors have no stderr and agents change user, so the sanitizers report to files.
install -d -m 1777 "$scratch/sanitizer"
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:log_path=$scratch/sanitizer/address
export UBSAN_OPTIONS=print_stacktrace=1:log_path=$scratch/sanitizer/undefined

expect_no_reports() {
	local status=0

	compgen -G "$scratch/sanitizer/*" >/dev/null || return 0
	# The leak checker prints this harmless line if a process is killed just as it exits.
	# Only grep's status 1 means that it read every report and found no other line.
	grep -hv 'Unable to get registers from thread' "$scratch"/sanitizer/* || status=$?
	rm "$scratch"/sanitizer/*
	((status == 1))
}

show_logs() {
	tail -n 20 "$nodes"/*.log 2>/dev/null || true
}

# own_cluster [COUNT [SETTING]...]: the cluster lasts for the test that calls this, or, if called
# outside a test, for the whole program. With no COUNT the caller starts the agents.
own_cluster() {
	defer expect_no_reports
	defer stop_cluster
	[[ $BASHPID == "$$" ]] || defer show_logs
	(($# == 0)) || start_cluster "$@"
}
