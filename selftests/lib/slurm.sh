# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For tests of loadshare's Slurm commands.

source ../lib/agents.sh
source ../lib/slurm_cases.sh

PATH=$(realpath ../../sanitized/slurm):$PATH

# start_lab MEMORY: the three nodes of slurm_cases.sh.
start_lab() {
	local size=(node.cpus=4 "node.memory=$1") node

	# shellcheck disable=SC2119
	own_cluster
	configure n1 "${size[@]}" node.labels=fast
	configure n2 "${size[@]}" 'node.labels=fast gpu' jobs.gpus=0,1
	configure n3 "${size[@]}" node.labels=big
	for node in n1 n2 n3; do
		start_agent $node
	done
	await_idle n1 n2 n3
}
