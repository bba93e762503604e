# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# For tests of faults: sanitized agents, on up to four machines with a network between them.

source ../lib/isolate.sh
source ../lib/agents.sh
source ../lib/jobs.sh
source ../lib/network.sh

# Much of the time goes in waiting for time-outs.
poll_s=0.1
make_network 4

# own_machines COUNT: own_cluster, for a test that breaks things. With 0 the test starts the agents.
own_machines() {
	defer clear_machines
	own_cluster "$1"
}
