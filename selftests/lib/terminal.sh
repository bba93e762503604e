# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# An interactive shell in tmux, to type at and read from.

terminal() {
	tmux -f /dev/null -S "$PWD/tmux.sock" "$@"
}

screen() {
	terminal capture-pane -p
}

shows() {
	screen | grep -E -- "$1" >/dev/null
}

type_line() {
	terminal send-keys -l "$1"
	terminal send-keys Enter
}

open_shell() {
	terminal new-session -d -x 100 -y 30 env --default-signal HOME="$PWD" PS1='local> ' bash --norc
	defer terminal kill-server
	defer screen
	await shows '^local>'
}
