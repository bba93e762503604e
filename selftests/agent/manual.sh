#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The manual's examples, on three agents. Those of gangs are for node/manual.sh.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/manual.sh
source ../lib/services.sh

# blocks KIND PAGE...
blocks() {
	awk -v wanted="$1" '/^```/ { kind = substr($0, 4); next } kind == wanted' "${@:2}"
}

# What a reader of the examples has in their directory.
furnish() {
	local program

	for program in train simulate sort scan job.sh "out/$(uname -m)/solver"; do
		stand_in "$program" true
	done
	stand_in bin/postgres 'exec sleep 600'
	stand_in bin/ssh 'exec lsctl join --config "$(mktemp -d -p .)/conf"'
	mkdir -p results build
	ln -s "$project/build/examples" build/examples
	seq 1000 >big.log
	printf 'all:\n\ttrue\n' >Makefile
	printf '%s\n' true 'echo two' | tee commands.txt >tasks.txt
	seq -f '%g 0 0 10 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1' 50 | gzip >jobs.swf.gz
	export PATH=$PWD/bin:$PATH PARALLEL_HOME=$PWD USER=${USER:-$(id -un)}
	export XDG_STATE_HOME=$PWD/state
}

# The machine's own configuration is not ours to write.
sudo() {
	case ${2:-} in
	init) mkdir first && "$@" --config first/conf --listen "$(address n9)" | tee invitation ;;
	invite) "$@" --config first/conf ;;
	join) mkdir second && "$@" --config second/conf <invitation ;;
	*) "$@" ;;
	esac
}

is_for_us() {
	! needs_module "$1"
}

restore_settings() {
	lsctl set --all load.rule jobs
	lsctl set --all placement.policy automaton
	lsctl set --all placement.order ''
}

# In a subshell, since an example may change the environment.
try_in_own_directory() (
	defer_afresh
	defer restore_settings
	cd "$(mktemp -d -p "$PWD")" || exit
	furnish
	prepare_for "$1"
	(
		defer_afresh
		try_page "$1" is_for_us
		echo "${tried:-0}" >>../counts
	)
)

# prepare_for PAGE
prepare_for() {
	case ${1##*/} in
	batches.md)
		printf '%s\n' true true 'gzip missing.log' >commands.txt
		;;
	night.md)
		blocks bash "$1" >sweep.sh
		stand_in prepare 'touch prepared'
		stand_in train 'if [ $2 = 5 ] && mkdir failed 2>/dev/null; then echo the disk is full; exit 1; fi
			test -e prepared && touch model.$2'
		stand_in collect 'test $(ls model.* | wc -l) = 8'
		;;
	library.md)
		make -s -C "$project" install PREFIX="$PWD/usr" HOST_HEADERS=/none
		export PKG_CONFIG_PATH=$PWD/usr/lib/pkgconfig
		printf '#include <%s.h>\n' stdio loadshare >program.c
		printf 'int main(void)\n{\n%s\n}\n' "$(blocks c "$1")" >>program.c
		export LD_LIBRARY_PATH=$PWD/usr/lib
		;;
	setup.md)
		# Its agent is an ordinary user's. If we are root, it must make do as such a one does.
		printf '%s\n' '[jobs]' 'allow_root = yes' 'cgroups = no' '[load]' 'source = proc' \
			'module = no' >modest
		((EUID)) || stand_in bin/loadshared "cat modest >>\$2; exec $(type -P loadshared) \"\$@\""
		hash -r
		;;
	esac
}

test_every_example_ends_and_prints_as_shown() {
	local page

	spawn "$project/build/examples/factor" serve one
	await prints factor:one names n1 factor
	for page in "${pages[@]}"; do
		try_in_own_directory "$page"
	done
	expect_between 60 200 $(($(paste -sd + counts)))
}

test_a_wrong_example_is_noticed() {
	printf '%s\n' '```sh' 'lsctl nodes --nonesuch' '```' >ends.md
	printf '%s\n' '```console' '$ lsctl get node.role' 'client' '```' >prints.md
	expect_exit 1 'as shown' eval '(try_page ends.md true)'
	expect_exit 1 'as shown' eval '(try_page prints.md true)'
}

test_every_configuration_is_valid() {
	blocks ini "${pages[@]}" >conf
	[[ -s conf ]]
	loadshared --check --config conf
}

# check_links PAGE...
check_links() {
	local page link file count=0

	for page; do
		for link in $(grep -oP '\]\(\K[^):]+(?=\))' "$page" || true); do
			file=${link%%#*}
			file=${page%/*}/${file:-${page##*/}}
			[[ -e $file ]] || fail "$page: $link"
			[[ $link != *#* ]] ||
				sed -En 's/[^[:alnum:] #_-]//g; s/^#+ (.*)/\L\1/p' "$file" | tr ' ' - |
				grep -x -- "${link#*#}" >/dev/null || fail "$page: $link"
			count=$((count + 1))
		done
	done
	expect_between 100 1000 $count
}

test_every_link_leads_to_a_file_and_heading() {
	check_links "${pages[@]}"
}

# The files are copied as dh_installdocs copies them.
test_the_package_has_every_page_and_its_links_work() {
	local pattern packaged

	while read -r pattern; do
		# shellcheck disable=SC2086 # it is a glob
		cp -r "$project"/$pattern .
	done <"$project/tools/packaging/debian/loadshare.docs"
	diff -r "$manual" .
	mapfile -t packaged < <(find . -name '*.md')
	check_links "${packaged[@]}"
}

test_every_command_and_page_is_listed() {
	local commands name

	mapfile -t commands < <(lsctl --help | awk '/^  [a-z]+  / { print $1 }')
	expect_between 20 100 ${#commands[@]}
	for name in "${commands[@]}"; do
		grep -q "\`$name\\b" "$manual/users/commands.md" || fail "$name is not described"
	done
	for name in "${pages[@]}"; do
		[[ $name == */README.md ]] || grep -qF "(${name#"$manual"/})" "$manual/README.md" ||
			fail "Documentation/README.md leaves out $name"
	done
}

own_cluster 3 node.cpus=4 node.memory=64G jobs.gpus=0 'node.labels=lab3 fast_disk'
run_tests
