# shellcheck shell=bash
# Completion for isotop-dump. Flags, tables, columns and sources all come from the program.

_isotop_dump_field() {
	"$1" "$2" 2>/dev/null | awk -v field="$3" 'NR > 1 && $field != "-" { print $field }' | sort -u
}

# A line for each flag of the help: its name, then the word for its value if it takes one.
_isotop_dump_flags() {
	"$1" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+)( [A-Z,=:]+)? .*/\2\3/p'
}

_isotop_dump() {
	local program=$1 word=$2 flag=$3 choices head=
	[[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}

	case $flag in
	--tables) choices=$(_isotop_dump_field "$program" --list-columns 1) ;;
	-o | --columns | --sort | --where) choices=$(_isotop_dump_field "$program" --list-columns 2) ;;
	--demand | --without) choices="all $(_isotop_dump_field "$program" --list-columns 4)" ;;
	--set)
		choices=$(_isotop_dump_field "$program" --list-options 1 | sed 's/$/=/')
		compopt -o nospace 2>/dev/null
		;;
	--frame-path) choices="auto procfs cpuclock bpf" ;;
	-u | --user) choices=$(compgen -u) ;;
	-p | --pid | --tree) choices=$(cd /proc && echo [0-9]*) ;;
	*)
		case $(_isotop_dump_flags "$program" | awk -v flag="$flag" '$1 == flag { print $2 }') in
		"") choices=$(_isotop_dump_flags "$program" | cut -d ' ' -f 1) ;;
		COLUMN) choices="name user cgroup unit container" ;;
		FILE | DIR | PATH)
			compopt -o default 2>/dev/null
			return 0
			;;
		*) return ;;
		esac
		;;
	esac

	[[ $word != *,* ]] || head=${word%,*},
	mapfile -t COMPREPLY < <(compgen -P "$head" -W "$choices" -- "${word##*,}")
}

complete -F _isotop_dump isotop-dump
