#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What "make install" brings besides the library. "make test-deb" runs it all under systemd.

source ../lib/agents.sh

prefix=/opt/pool
installed=$scratch/root$prefix

make_install() {
	MAKEFLAGS='' make -s -C "$project" install HOST_HEADERS=/none "$@"
}

# completions WORD...: what bash offers to complete the last WORD.
completions() {
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY

	# A user's shell goes on after a command fails.
	set +e +o pipefail
	trap - ERR
	# shellcheck source=/dev/null
	source "$installed/share/bash-completion/completions/$1"
	_loadshare "$1"
	echo "${COMPREPLY[*]}"
}

test_all_is_under_the_prefix_and_the_units_run_what_is_there() {
	local programs program

	expect_no_output find "$scratch/root" ! -type d ! -path "$installed/*"
	expect_exit 1 '^$' grep -rIlE "@[A-Z]+@|$scratch" "$installed"
	mapfile -t programs < <(grep -ohP "^Exec\w+=\K$prefix\S+" "$installed"/lib/systemd/system/*)
	expect_equal 3 ${#programs[@]}
	for program in "${programs[@]}"; do
		test -x "$scratch/root$program"
	done
	expect_equal loadshare "$(<"$installed/lib/modules-load.d/loadshare.conf")"
	grep '^u loadshare ' "$installed/lib/sysusers.d/loadshare.conf"
	grep -x RemoveIPC=no "$installed"/lib/systemd/logind.conf.d/*.conf
}

test_pams_file_names_a_stack_that_exists_and_is_never_overwritten() {
	local file=root/etc/pam.d/loadshare

	make_install DESTDIR="$PWD/root"
	test -f "/etc/pam.d/$(awk '$1 == "account" && $2 == "include" { print $3 }' $file)"
	echo '# edited' >$file
	make_install DESTDIR="$PWD/root"
	expect_equal '# edited' "$(<$file)"
}

# words: the distinct words of stdin, in lower case.
words() {
	grep -oE '[[:alnum:]_]+' | tr '[:upper:]' '[:lower:]' | sort -u
}

test_each_command_has_a_page_with_all_of_its_help() {
	local page name

	for name in $(lsctl --help | grep -oP '^  (?!lsctl )\K[a-z]\S*') gang-run service-call; do
		test -s "$installed/share/man/man1/lsctl-$name.1"
	done
	for page in "$installed"/share/man/man[18]/*; do
		name=${page##*/}
		IFS=- read -ra name <<<"${name%.?}"
		expect_exit 0 '^$' groff -man -ww -Tascii -P-cbou "$page" >text
		expect_equal control_word "$({ "${name[@]}" --help | sed '1s/^Usage://'; echo control_word; } | words | comm -23 - <(words <text))"
	done
}

test_configurations_page_has_each_key_of_the_manual() {
	expect_exit 0 '^$' groff -man -ww -Tascii -P-cbou "$installed"/share/man/man5/* >text
	expect_equal "$(grep -oP '^\| `\K[a-z]+\.[a-z_]+' "$project/Documentation/administrators/configuration.md")" \
		"$(sed -n '/^DESCRIPTION/,$p' text | grep -oP '^ {7}\K[a-z]+\.[a-z_]+(?=$|, +\.)')"
}

test_configurations_page_names_pages_that_exist() {
	local named name

	mapfile -t named < <(sed 's/\\-/-/g' "$installed"/share/man/man5/* | grep -oP '[\w./-]+\.md\b')
	expect_between 5 100 ${#named[@]}
	for name in "${named[@]}"; do
		test -f "$project/Documentation/$name"
	done
}

test_completion_knows_commands_and_their_options() {
	expect_equal undrain "$(completions lsctl und)"
	expect_equal 'run alloc join list paging' "$(completions lsctl --socket run --json gang '')"
	expect_equal '--ranks' "$(completions lsctl gang run --share 50 --r)"
	expect_equal '--resume --resume-failed' "$(completions lsctl batch -j 2 --res)"
	expect_equal '--keep-order' "$(completions lsctl batch --k)"
	expect_equal '--config --check' "$(completions loadshared --c)"
}

test_completion_asks_the_agent_for_nodes_and_keys() {
	own_cluster 2
	expect_equal 'n1 n2' "$(completions lsctl run --on '')"
	expect_equal 'n1 n2' "$(completions lsctl run --on = n)"
	expect_equal 'n1 n2' "$(completions lsctl rsh -n '')"
	expect_equal placement.policy "$(completions lsctl set --on n2 placement.po)"
	expect_no_output completions lsctl set placement.policy placement.po
	expect_no_output completions lsctl --socket none run --on ''
}

test_completion_leaves_a_jobs_command_alone() {
	printf '#!/bin/sh\ntouch %q/ran\n' "$PWD" | install /dev/stdin marker
	PATH+=:$PWD
	own_cluster 1
	expect_equal marker "$(completions lsctl run --cpus 1 -- marke)"
	expect_no_output completions lsctl run marker --o
	expect_no_output completions lsctl gang marker --o
	test ! -e ran
}

project=$(realpath ../../..)
make_install DESTDIR="$scratch/root" PREFIX=$prefix || fail "make install failed"
run_tests
