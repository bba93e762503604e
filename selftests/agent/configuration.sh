#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The configuration and key files, through "loadshared --check".

source ../lib/agents.sh

# check TEXT: checks the configuration that "printf TEXT" prints.
check() {
	# shellcheck disable=SC2059
	printf "$1" >conf
	loadshared --config conf --check
}

# expect_refusal TEXT REGEX
expect_refusal() {
	expect_exit 1 "$2" check "$1"
}

test_as_editors_save_it() {
	check '[node]\nname = a\ncpus = 3\n[load]\nrule = any jobs idle\n' >clean
	grep -x 'node.cpus = 3' clean
	check '\xef\xbb\xbf[node]\r\nname = a\r\ncpus = 3\r\n[load]\r\nrule = any jobs idle' | diff clean -
	check '[node]\rname = a\rcpus = 3\r[load]\rrule = any jobs idle\r' | diff clean -
	check 'version = 1\n\n[node] \n  name=a # x\n\tcpus = 3 ; y\n[load]\nrule = any  jobs idle \n' |
		diff clean -
}

test_check_prints_the_settings() {
	check '[load]\nthreshold.runqueue = 1.50\n[placement]\npolicy = local\n' >out
	grep -x 'load.threshold.runqueue = 1.5' out
	grep -x 'placement.policy = local' out
	grep -x 'jobs.allow_root = no' out
	grep -x 'cluster.listen = ' out
}

test_errors_name_the_file_line_and_key() {
	expect_refusal '[node]\n\nnmae = a\n' 'conf:3: node.nmae: unknown key'
	expect_refusal 'name = a\n' 'conf:1: name: .*needs a \[section\]'
	expect_refusal '[node]\ncpus = 0\n' 'conf:2: node.cpus: expected a whole number from 1'
	expect_refusal '[node]\ncpus = 99999999999999999999\n' 'conf:2: node.cpus'
	expect_refusal '[node]\nname = a b\n' 'conf:2: node.name'
	expect_refusal '[node]\nname = a\nname = b\n' 'conf:3: node.name: already set on line 2'
	expect_refusal '[jobs]\nallow_root = maybe\n' 'conf:2: jobs.allow_root: .*yes'
	expect_refusal '[jobs]\ngpus = 0 none\n' 'conf:2: jobs.gpus: expected none alone'
	expect_refusal '[jobs]\nshared_dirs = home\n' 'conf:2: jobs.shared_dirs'
	expect_refusal '[load]\nthreshold.idle = -1\n' 'conf:2: load.threshold.idle'
	expect_refusal '[node\n' 'conf:1: expected \[section\]'
	expect_refusal 'version = 2\n' 'conf:1: version: this release reads version 1'
	expect_refusal '\xff\xfe[\0n\0' 'conf:1: has a NUL byte'
	expect_exit 1 'cannot read missing: No such file' loadshared --config missing
}

test_addresses() {
	local address

	lsctl keygen key
	for address in a a.example:1 10.0.0.1:65535 '[::1]:7401' '[fe80::1%%eth0]'; do
		check "[cluster]\nkey_file = key\npeers = $address\n" | grep -F "= ${address/\%\%/%}"
	done
	for address in a: a:0 a:65536 a:1x ::1 '[::1' :7401 'tcp://a'; do
		expect_refusal "[cluster]\nkey_file = key\npeers = b $address\n" 'conf:3: cluster.peers'
	done
}

test_a_long_list_is_whole_or_refused() {
	local peers

	lsctl keygen key
	peers=$(seq -s ' ' -f node%g:7401 1000)
	check "[cluster]\nkey_file = key\npeers = $peers\n" | grep -x "cluster.peers = $peers"
	expect_refusal "[cluster]\npeers = $(seq -s ' ' -f node%g 10000)\n" 'conf:2: is longer than'
}

test_the_key_file() {
	local conf='[cluster]\nkey_file = key\n'

	umask 077
	expect_refusal "$conf" "cannot read the cluster key key: .*lsctl keygen"
	lsctl keygen good
	sed 's/$/\r/' good >key
	check "$conf"
	chmod 640 key
	expect_refusal "$conf" "chmod 600 key"
	chmod 600 key
	head -c -2 good >key
	expect_refusal "$conf" 'key:3: key: expected 64 hexadecimal digits'
	grep -v '^key' good >key
	expect_refusal "$conf" 'has no key line'
	sed 's/^version.*/version = 2/' good >key
	expect_refusal "$conf" 'has no node_key line'
	sed 's/^version.*/version = 3/' good >key
	expect_refusal "$conf" 'reads versions 1 and 2'
}

defer expect_no_reports
run_tests
