# shellcheck shell=bash
# Completion for isotop-dump. Flags, tables, columns and sources all come from the program.

_isotop_dump_field() {
	"$1" "$2" 2>/dev/null | awk -v field="$3" 'NR > 1 && $field != "-" { print $field }' | sort -u
}

_isotop_dump() {
	local program=$1 word=$2 flag=$3 choices head=
	[[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}

	case $flag in
	--tables) choices=$(_isotop_dump_field "$program" --list-columns 1) ;;
	--columns | --sort | --where) choices=$(_isotop_dump_field "$program" --list-columns 2) ;;
	--demand | --without) choices="all $(_isotop_dump_field "$program" --list-columns 4)" ;;
	--set)
		choices=$(_isotop_dump_field "$program" --list-options 1 | sed 's/$/=/')
		compopt -o nospace 2>/dev/null
		;;
	--group-by | --totals-by) choices="name user cgroup unit container" ;;
	--frame-path) choices="auto procfs cpuclock bpf" ;;
	--user) choices=$(compgen -u) ;;
	--pid | --tree) choices=$(cd /proc && echo [0-9]*) ;;
	--output | --holding | --record | --replay | --geoip | --proc-root | --sys-root)
		compopt -o default 2>/dev/null
		return
		;;
	--top | --name | --count | --sample-ms | --period-ms | --timeout | --keep | --at | --since | --until) return ;;
	*) choices=$("$program" --help 2>/dev/null | awk '$1 ~ /^--/ { print $1 }') ;;
	esac

	[[ $word != *,* ]] || head=${word%,*},
	mapfile -t COMPREPLY < <(compgen -P "$head" -W "$choices" -- "${word##*,}")
}

complete -F _isotop_dump isotop-dump
