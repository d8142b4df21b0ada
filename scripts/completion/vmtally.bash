# Bash completion for vmtally. Commands, options and counters are asked of the program itself.

# Completes the last item of a comma list.
_vmtally_items() {
    local head=${cur%"${cur##*,}"}
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$1" -- "${cur##*,}")
}

_vmtally_counters() {
    "$program" list | awk '/^Sets/ { on = 1; getline; next } /^$/ { on = 0 } on && /^  [a-z]/ { print $1 }'
    "$program" list -e 'events,instruction,rare' | cut -d . -f 2
    # There are thousands of whole names, so wait for a dot.
    if [[ ${cur##*,} == *.* ]]; then
        "$program" list -e "${cur##*,}*" 2>/dev/null
    fi
}

_vmtally_formats() {
    case ${words[1]} in
    trace | dump) echo text json ;;
    explain) echo text json markdown html timeline ;;
    diff) echo text json csv markdown html ;;
    *) echo text json csv markdown html pystats prometheus folded pprof timeline ;;
    esac
}

_vmtally_option_value() {
    case $prev in
    -e | --events) _vmtally_items "$(_vmtally_counters)" ;;
    -f | --format) _vmtally_items "$(_vmtally_formats)" ;;
    -p | --pid) _vmtally_items "$(cd /proc && echo [0-9]*)" ;;
    --by) _vmtally_items 'process thread cgroup script region stack function line detail' ;;
    --cgroup | --strip-prefix) _filedir -d ;;
    -o | --output | --python) _filedir ;;
    *) return 1 ;;
    esac
}

_vmtally() {
    local cur prev words cword split i program=${1/#\~/$HOME}
    _init_completion -s || return

    if ((cword == 1)); then
        _vmtally_items "$("$program" --help | awk '/^  [a-z]/ { print $1 }')"
        return
    fi
    for ((i = 2; i < cword; i++)); do
        if [[ ${words[i]} == -- && ${words[1]} == @(explain|stat|trace|top) ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    if _vmtally_option_value || [[ $split == true ]]; then
        return
    elif [[ $cur == -* ]]; then
        _vmtally_items "$("$program" "${words[1]}" --usage | grep -o -- '--[a-z][a-z-]*')"
    else
        _filedir
    fi
}

complete -F _vmtally vmtally
