#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The agent with the module of release 0.1.0, and that release's agent with the module.
# shellcheck disable=SC2016

source ../lib/harness.sh

project=$(realpath ../../..)
release=$("$project/tools/release" 337a5bc)

# in_guest: runs the script on stdin in a guest whose agent has been stopped.
in_guest() {
	cat - <(echo 'echo finished') >script
	expect_equal finished "$("$project/tools/vm" --kernel 6.12 --nodes 1 -- env -C \
		"$project/build/selftests/node" "release=$release" "here=$PWD" bash -euc \
		'source ../lib/guest.sh; /run/vm/stop-agent; source "$here/script"' | tail -n 1)"
}

test_the_agent_judges_what_the_released_module_cannot() {
	cp -r "$release"/{Kbuild,kmod} .
	make -s -C "$("$project/tools/kernel" 6.12)/build" M="$PWD" modules
	in_guest <<-'END'
		rmmod loadshare
		insmod "$here/loadshare.ko"
		/run/vm/start-agent
		await sysfs_is state underloaded
		status_is module yes
		status_is rule auto
		lsctl gang run --ranks 1 true

		lsctl set load.threshold.free_memory 1000000
		lsctl status --json | expect_json '.state == "overloaded" and .lacks_memory'
		write_sysfs rule runqueue
		await_lsctl status_is rule runqueue
		await_lsctl status_is state underloaded

		lsctl set load.rule io_pressure
		await_lsctl status_is state underloaded
		lsctl set load.threshold.io_pressure 0
		status_is state overloaded
		status_is rule io_pressure
		lsctl set load.rule auto
		restart_agent
		status_is rule auto
	END
}

test_the_released_agent_keeps_its_rule_with_the_module() {
	in_guest <<-'END'
		# The release cannot read a newer journal.
		rm -r /var/lib/loadshare/*
		PATH=$release/build/bin:$PATH
		/run/vm/start-agent
		await sysfs_is state underloaded
		status_is module yes
		expect_sysfs rule runqueue
		lsctl set load.threshold.free_memory 1000000
		await sysfs_is state underloaded
		expect_equal n1 "$(lsctl run -n printenv LOADSHARE_NODE)"
		start_spinner
		await sysfs_is state overloaded
	END
}

run_tests
