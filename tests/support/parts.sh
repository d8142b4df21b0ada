#!/bin/bash
# usage: parts.sh FOLDER 'PART...' COMMAND...
#
# Runs `COMMAND PART` for each part, with its output in FOLDER/PART.log, and goes on when one fails.
# It ends with a line for each: the verdict, the time, and the figures that the part printed.
set -uo pipefail
# shellcheck source=scripts/build/common.sh
. "$(dirname "$0")/../../scripts/build/common.sh"

(($# >= 3)) || die "usage: parts.sh FOLDER 'PART...' COMMAND..."
folder=$1
read -ra parts <<<"$2"
shift 2
((${#parts[@]})) || die "no part is named"
mkdir -p "$folder" || exit

# pytest's last line, and each line that begins with RESULT. QEMU's console adds \r and colours.
figures() {
    sed -nE -e 's/\r|\x1b\[[0-9;]*m//g' -e 's/^ +RESULT +//p' \
        -e 's/^(=+ )?([0-9]+ [a-z]+(, [0-9]+ [a-z]+)*) in [0-9.]+s.*/\2/p' "$1" |
        paste -sd ';' | sed 's/;/; /g'
}

status=0 lines=()
for part in "${parts[@]}"; do
    log=$folder/$part.log start=$SECONDS verdict=passed
    say PART "$part, in $log"
    if ! "$@" "$part" >"$log" 2>&1 </dev/null; then
        verdict=FAILED status=1
        tail -n 20 "$log" >&2
    fi
    seconds=$((SECONDS - start))
    lines+=("$(printf '%s  %-15s %3d min %02d s  %s' "$verdict" "$part" \
        $((seconds / 60)) $((seconds % 60)) "$(figures "$log")")")
done
printf '%s\n' "${lines[@]}" | tee "$folder/summary.txt"
exit "$status"
