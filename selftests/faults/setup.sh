#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# lsctl init, join and invite, between machines that have addresses of their own.

source ../lib/faults.sh
source ../lib/joining.sh

test_two_commands_make_a_cluster() {
	own_machines 0
	for node in n1 n2 n3; do
		prepare $node
	done
	printf '[jobs]\nconfine_gpus = no\n' >>"$nodes/n3/conf"
	set_up n1 init --name n1 &>printed
	start_agent n1
	set_up n2 join --name n2 --role workstation <printed
	start_agent n2
	set_up n2 invite --json | set_up n3 join --name n3
	start_agent n3
	await_all_up n1 n2 n3
	expect_equal workstation "$(at n2 get node.role)"
	expect_equal 'yes yes no' "$(for node in n1 n2 n3; do at $node get jobs.confine_gpus; done | xargs)"
	expect_equal "$(host_of n2):7401" "$(at n3 get cluster.peers)"
	expect_equal 600 "$(stat -c %a "$nodes/n3/cluster.key")"
	expect_equal n3 "$(lsctl run -n --on n3 printenv LOADSHARE_NODE)"

	# Neither n1 nor n3 has a seed that is alive now.
	for node in n1 n2 n3; do
		stop_agent $node
	done
	start_agent n3
	start_agent n1
	await_all_up n1 n3
}

test_an_address_that_does_not_answer_is_left_out() {
	own_machines 0
	prepare n1
	prepare n2
	on n1 ip address add 198.51.100.1/24 dev eth0
	defer on n1 ip address del 198.51.100.1/24 dev eth0
	set_up n1 init --name n1 >invitation
	grep -F 198.51.100.1:7401 invitation
	start_agent n1
	set_up n2 join invitation
	grep -x "peers = $(host_of n1):7401" "$nodes/n2/conf"
}

test_leaving_a_cluster_takes_force_and_loses_nothing() {
	own_machines 0
	prepare n1
	prepare n2
	set_up n1 init --shared-key >invitation
	set_up n2 init --role client
	cp "$nodes/n2/cluster.key" old.key
	cp "$nodes/n2/conf" old.conf
	expect_exit 1 'in a cluster already' set_up n2 init
	expect_exit 1 'use --force' set_up n2 join invitation
	cmp old.conf "$nodes/n2/conf"

	mount --bind -o ro "$nodes/n2/conf"{,}
	expect_exit 1 'cannot .*conf' set_up n2 join --force invitation
	umount "$nodes/n2/conf"
	cmp old.key "$nodes/n2/cluster.key"

	expect_exit 0 'nothing answers at' set_up n2 join --force --role server invitation
	cmp "$nodes"/n[12]/cluster.key
	cmp old.key "$nodes"/n2/cluster.key.*[0-9]
	sed -E 's/^(role|key_file)/# &/' old.conf | diff - <(head -n "$(wc -l <old.conf)" "$nodes/n2/conf")
	loadshared --check --config "$nodes/n2/conf" | grep -x 'node.role = server'
	set_up n2 join invitation
}

test_a_file_that_relies_on_the_default_key() {
	local word

	own_machines 0
	prepare n1
	word=$(set_up n1 init --shared-key)
	sed -i 's/^key_file.*/listen = 0.0.0.0/' "$nodes/n1/conf"
	mkdir -p etc/loadshare
	mv "$nodes/n1/cluster.key" etc/loadshare
	mount --bind etc /etc
	defer umount /etc

	expect_equal "$word" "$(set_up n1 invite)"
	expect_exit 1 'in a cluster already' set_up n1 init
}

test_an_invitation_as_it_gets_pasted() {
	local word

	own_machines 0
	prepare n1
	prepare n2
	word=$(set_up n1 init)
	expect_exit 1 'cut short' set_up n2 join <<<"${word%???}"
	expect_exit 1 'cut short' set_up n2 join <<<"$(fold -w 80 <<<"$word")"
	expect_exit 1 'cut short' set_up n2 join <<<"${word/192.0.2.1/192.0.2.7}"
	expect_exit 1 'later release' set_up n2 join <<<"${word/\/2\//\/3\/}"
	expect_exit 1 'no invitation' set_up n2 join </dev/null
	expect_exit 1 'no invitation' set_up n2 join </dev/zero
	expect_exit 2 '^lsctl: give the invitation on stdin[^/]*$' set_up n2 join "$word"
	expect_exit 2 'use server, workstation or client' set_up n2 join --role boss <<<"$word"
	[[ ! -e $nodes/n2/cluster.key ]]
	printf '\xef\xbb\xbfHello,\r\n>  "%s" \r\n' "$word" | set_up n2 join
	grep -x 'version = 2' "$nodes/n2/cluster.key"
}

test_a_machine_with_only_ipv6_or_with_no_address() {
	own_machines 0
	prepare n4
	on n4 ip -4 address flush dev eth0
	expect_exit 1 'no address that others could reach' set_up n4 init
	on n4 ip address add 2001:db8::4/64 dev eth0 nodad
	set_up n4 init | grep -F '/[2001:db8::4]:7401/'
	grep -xF 'listen = [::]' "$nodes/n4/conf"
}

run_tests
