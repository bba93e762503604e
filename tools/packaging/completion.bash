# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Completion for lsctl and loadshared. It learns their commands and options from --help.

# _loadshare_commands HELP: the rows of its table, if its usage calls for one of them.
_loadshare_commands() {
	local usage=${1%%$'\n'*} choice=' ([a-z]+(\|[a-z]+)+) \.\.\.$'

	if [[ $usage == 'Usage: lsctl ['* ]]; then
		sed -En 's/^  ([a-z]+)  +[A-Z].*/\1/p; s/^  ([a-z]{10,}) [A-Z].*/\1/p' <<<"$1"
	elif [[ $usage =~ $choice ]]; then
		echo "${BASH_REMATCH[1]//|/$'\n'}"
	fi
}

# _loadshare_options HELP: a line for each, with the name of its value if it takes one.
_loadshare_options() {
	local option='--?[a-zA-Z][a-z-]*( [A-Z]+\b)?'

	{
		grep -oE -- "[[ ]$option" <<<"${1%%$'\n'*}"
		grep -oE -- "^  $option(, $option)*" <<<"$1" |
			sed -E 's/^  (-.), (--[a-z-]+( .*)?)/\1\3,\2/' | tr , '\n'
		echo --help
	} | sed 's/^[[ ]*//'
}

# _loadshare_values NAME PROGRAM [OPTION]...: what the agent offers for a value of that name.
_loadshare_values() {
	case $1 in
	NODE) timeout 2 "${@:2}" nodes | awk 'NR > 1 { print $1 }' ;;
	KEY) timeout 2 "${@:2}" get | awk '{ print $1 }' ;;
	esac 2>/dev/null
}

_loadshare() {
	local current=${COMP_WORDS[COMP_CWORD]} program=("${1/#\~\//$HOME/}") path=()
	local help word value='' words operand operands=0 options_ended='' i

	COMPREPLY=()
	help=$("${program[0]}" --help 2>/dev/null) || return
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		# The first that the usage names, such as NODE or COMMAND.
		operand=$(sed -E 's/ ?\[?--?[a-zA-Z-]+( [A-Z]+)?|OPTIONS//g; s/Usage//; q' <<<"$help" |
			grep -oE '[A-Z]{2,}' | sed -n "$((operands + 1))p")
		if [[ $value ]]; then
			((i < COMP_CWORD)) || break
			# Bash makes three words of --on=n1.
			[[ $word != = ]] || continue
			[[ $value != PATH || ${#path[@]} != 0 ]] || program+=(--socket "$word")
			value=
		elif [[ $word == -* && ! $options_ended ]]; then
			((i < COMP_CWORD)) || break
			[[ $word != -- ]] || options_ended=yes
			value=$(_loadshare_options "$help" | awk -v word="$word" '$1 == word { print $2; exit }')
		elif words=$(_loadshare_commands "$help") && [[ $words ]]; then
			((i < COMP_CWORD)) || break
			# Only what is known to be a command is ever run.
			[[ $'\n'$words$'\n' == *$'\n'"$word"$'\n'* ]] || return 0
			path+=("$word")
			help=$("${program[0]}" "${path[@]}" --help 2>/dev/null) || return
		elif [[ $operand == COMMAND ]]; then
			if declare -F _command_offset >/dev/null; then
				_command_offset $i
			elif ((i == COMP_CWORD)); then
				mapfile -t COMPREPLY < <(compgen -c -- "$current")
			fi
			return
		else
			((operands += 1))
		fi
	done

	if [[ $value ]]; then
		words=$(_loadshare_values "$value" "${program[@]}")
		current=${current#=}
	elif [[ $current == -* && ! $options_ended ]]; then
		words=$(_loadshare_options "$help" | awk '!seen[$1]++ { print $1 }')
	else
		words=$(_loadshare_commands "$help")$(_loadshare_values "$operand" "${program[@]}")
	fi
	# Not through compgen, which would expand what other nodes have named.
	while read -r word; do
		[[ ! $word || $word != "$current"* ]] || COMPREPLY+=("$word")
	done <<<"$words"
}

complete -o default -F _loadshare lsctl loadshared
