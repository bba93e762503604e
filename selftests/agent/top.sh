#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# lsctl top in tmux. Gangs need the module, so node/gangs.sh has their view.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/terminal.sh

export LC_ALL=C.UTF-8
unset NO_COLOR

press() {
	terminal send-keys "$@"
}

resize() {
	terminal resize-window -x "$1" -y "$2"
}

# open_top [VARIABLE=VALUE]...: starts top from a shell, in a window of 80 by 24.
open_top() {
	open_shell
	resize 80 24
	type_line "stty -g >modes; $* lsctl top --interval 0.1"
	await shows '^n3 '
}

listed() {
	screen | grep -oE '^n[0-9]+' | paste -sd ' '
}

top_pid() {
	pgrep -P "$(terminal display-message -p '#{pane_pid}')" lsctl
}

# expect_shell STATUS: top has ended or stopped with STATUS, and has restored the terminal's modes.
expect_shell() {
	await prints '0 1' terminal display-message -p '#{alternate_on} #{cursor_flag}'
	type_line 'echo "status $? $(stty -g | cmp - modes 2>&1)."'
	await shows "status $1 \.$"
}

colour=$'\e\\[3[1-6]m'

screen_with_escapes() {
	terminal capture-pane -ep
}

test_nodes_with_their_load_sorted_and_filtered() {
	open_top
	await shows '^3 nodes: 3 underloaded$'
	# At 80 columns, the idle part of the history would scroll away in a second.
	resize 200 24
	occupy n2
	await shows '^n2 +overloaded +1 +1 .* 1\.00 ■+·+ +▁+▄+ +lab3$'
	resize 80 24
	await shows '^n2 +overloaded +1 +1 .* 1\.00 ■+·+ +▁*▄+ +lab3$'
	shows '^jobs/CPU +0\.33 ■+·+  1 job on 3 CPUs'
	expect_match "$colour" "$(screen_with_escapes)"
	press r
	await prints 'n3 n2 n1' listed
	press '>' '>' '>'
	await shows 'JOBS▼'
	expect_equal 'n2 n1 n3' "$(listed)"
	press / U n d e r x BSpace Enter
	await prints 'n1 n3' listed
	press Escape
	await prints 'n2 n1 n3' listed
	press Down Enter
	await shows '^name +n1$'
	press q '?'
	await shows 'reverse the order'
	press q q
	expect_shell 0
}

test_escape_sequences_are_replaced_and_text_keeps_to_its_column() {
	defer lsctl undrain n3
	lsctl drain n3 --reason $'\e[2J\u009bb'
	defer await prints 0 running n2
	spawn lsctl run -n --on n2 sh -c 'sleep 600' $'日本語\e]2;owned\a\u202eend' "$(printf '語%.0s' {1..60})"
	open_top
	await shows '^n3 +draining .* \?\[2J\?b$'
	press 2
	resize 120 24
	await shows '^[0-9a-f]{16} .* running +n2 +n1 .*日本語\?]2;owned\?end.*語… *$'
	expect_between 118 120 "$(screen | grep running | wc -L)"
	expect_no_match owned "$(terminal display-message -p '#{pane_title}')"
	press Tab
	await shows '^No gangs'
}

test_roles_gpu_holders_and_what_jobs_wait_for() {
	local id

	configure n4 node.role=workstation 'jobs.gpus=5 7'
	start_agent n4
	defer lsctl forget n4
	defer await prints 'n1:up n2:up n3:up n4:down' health n1
	await_idle n1 n2 n3 n4
	id=$(lsctl submit --name sweep --array 0-2 --gpus 1 sleep 600)
	await prints 1 running n4
	await prints "[{\"gpu\":5,\"user\":\"$(id -un)\",\"job\":\"${id}_0\"}]" \
		eval "lsctl nodes --json | jq -c '.[3].gpu_holders'"
	expect_match "n3 .* server +0.n4 .* workstation +1/2  # GPU 5: $(id -un) ${id}_0$" "$(lsctl nodes)"
	open_top
	resize 160 24
	await shows "^n4 .* workstation +1/2 5:$(id -un) "
	press 2
	await shows "^$id .* sweep +.*1 GPU +resources; tasks: 2 queued, 1 running +sleep 600"
	lsctl kill "$id"
	await prints '[]' eval "lsctl nodes --json | jq -c '.[3].gpu_holders'"
	stop_agent n4
	await shows '^jobs may be missing, since these nodes are down: n4$'
}

test_a_plain_terminal_gets_ascii_and_no_colour() {
	defer lsctl undrain n3
	lsctl drain n3 --reason '日本'
	occupy n2
	open_top LC_ALL=C NO_COLOR=1
	await shows '^n2 .* 1\.00 \|+\.+ +_*-+ '
	await shows '^n3 .* \?\?$'
	expect_no_match "$colour" "$(screen_with_escapes)"
	LC_ALL=C expect_no_match $'[^\n -~]' "$(screen)"
	press C-c
	expect_shell 130
}

test_any_window_size_works_and_a_short_window_scrolls() {
	open_top
	resize 1 1
	press '?' q Enter q '>' '<' NPage PPage
	resize 24 4
	await prints 'n1 n2' listed
	press End
	await prints 'n2 n3' listed
	resize 200 50
	await prints 'n1 n2 n3' listed
	shows 'CPU% +FREE +LOAD +HISTORY +NOTE'
	kill "$(top_pid)"
	expect_shell 143
}

test_ctrl_z_gives_the_terminal_back() {
	open_top
	press C-z
	expect_shell 148
	resize 60 10
	type_line fg
	await shows '^3 nodes'
	await shows '^q quit.* filter$'
	press C-z
	await shows Stopped
	pid=$(top_pid)
	type_line 'kill %1'
	await is_gone "$pid"
}

test_it_ends_with_its_terminal() {
	open_top
	pid=$(top_pid)
	terminal respawn-pane -k cat
	await is_gone "$pid"
}

test_with_no_terminal_it_prints_once() {
	occupy n2
	expect_match '^NODE .*n3 .*ID .*sleep 600.*RANKS' "$(lsctl top)"
	expect_equal '[3,1,0]' "$(lsctl top --json | jq -c '[.nodes, .jobs, .gangs] | map(length)')"
	expect_exit 2 'from 0.1 to' lsctl top --interval 0
	expect_exit 1 'cannot reach the agent' lsctl --socket none top
	open_shell
	type_line 'TERM=dumb lsctl top'
	await shows '^n3 +up'
	type_line 'TERM=nonesuch lsctl top'
	await shows 'cannot draw on'
}

test_keys_work_while_the_agent_is_silent_and_it_outlasts_a_restart() {
	open_top
	defer signal_agent n1 CONT
	signal_agent n1 STOP
	await shows '^Waiting for an answer'
	press r
	await prints 'n3 n2 n1' listed
	signal_agent n1 KILL
	await shows '^Out of date, and trying again: cannot reach'
	start_agent n1
	await shows '^q quit'
	await shows '^3 nodes: 3 underloaded'
	signal_agent n1 STOP
	press 2
	await shows '^Asking'
	press q
	expect_shell 0
}

own_cluster 3 node.labels=lab3
run_tests
