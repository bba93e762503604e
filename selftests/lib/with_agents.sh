#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# with_agents.sh PROGRAM [ARGUMENT]...: runs a test in C beside three agents, whose sockets are in
# $NODES, and in a directory of its own.

source ../lib/agents.sh
source ../lib/services.sh

own_cluster 3
program=$(realpath "$1")
cd "$scratch" || exit
NODES=$nodes ACTOR=$actor "$program" "${@:2}"
