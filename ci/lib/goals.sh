# shellcheck shell=bash
# Holds figures to their goals, or failing that to ci/accepted.tsv. Sets `missed`, for a script to exit with.
missed=0
accepted_figures=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../accepted.tsv")

# accepted WHAT: prints the figure that was last accepted, if any.
accepted() {
  local script pattern figure
  while IFS=$'\t' read -r script pattern figure; do
    # shellcheck disable=SC2053 # it is a pattern
    [[ $script != "${0##*/}" || $1 != $pattern ]] || echo "$figure"
  done <"$accepted_figures"
}

# hold most|least WHAT VALUE LIMIT
hold() {
  local verdict=ok limits="at $1 $4" known
  is_within() { awk -v side="$1" -v value="$2" -v limit="$3" 'BEGIN { exit !(value limit ~ /^[-0-9.e]+$/ && value != "" && (side == "most" ? value <= limit : value >= limit)) }'; }
  if ! is_within "$1" "$3" "$4"; then
    known=$(accepted "$2") verdict=short limits+="; accepted: ${known:-none}"
    # shellcheck disable=SC2034 # see above
    if [ -z "$known" ] || ! is_within "$1" "$3" "$known"; then verdict=MISSED missed=1; fi
  fi
  printf '%-7s %s: %s (%s)\n' "$verdict" "$2" "$3" "$limits"
}

goal() { hold most "$@"; }
at_least() { hold least "$@"; }

# hold_lines FILE: prints it. A line that has the arguments of `hold`, between tabs, is held.
hold_lines() {
  local line words
  while IFS= read -r line; do
    IFS=$'\t' read -ra words <<<"$line"
    if [ "${#words[@]}" = 4 ]; then hold "${words[@]}"; else echo "$line"; fi
  done <"$1"
}
