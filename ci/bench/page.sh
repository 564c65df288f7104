#!/usr/bin/env bash
# Writes the page of a large library, and times its opening in Chromium and in Firefox.
# usage: ci/bench/page.sh [LIBRARY]     (default: Debian's librocsparse0, with 88,137 kernels)
set -euo pipefail
# shellcheck source=ci/lib/common.sh
source "$(dirname "$0")/../lib/common.sh"
# shellcheck source=ci/lib/compilers.sh
source "$repository/ci/lib/compilers.sh"
"$repository/ci/setup.sh" --tests
library=${1:-$(find "$(debian librocsparse0)" -type f -name 'librocsparse.so*')}

"$WAVEFIT" report "$library" -f html >"$work/page.html"
goal "megabytes" "$(($(stat -c %s "$work/page.html") / 1000000 + 1))" 20
# It is usable once it has drawn its rows. A search for one name follows, and a sort of all names.
cat >>"$work/page.html" <<'END'
<script>requestAnimationFrame(() => setTimeout(() => {
  const ready = performance.now();
  save({ search: `*a*e*i*o*${kernels[0].name.whole}` });
  choose();
  const searched = performance.now();
  save({ search: "", sort: "kernel", flat: "1" });
  choose();
  (window.dump ?? console.log)(`TIMES ${ready / 1000} ${Math.max(searched - ready, performance.now() - searched) / 1000} \n`);
}))</script>
END
for browser in chromium firefox; do
  exec {log}< <(exec "$repository/ci/lib/browse.sh" "$browser" "$work/page.html")
  opened=$!
  read -r _ ready search < <(grep -om1 'TIMES [0-9. ]*' <&"$log")
  kill "$opened"
  goal "$browser: seconds until it is usable" "$(printf %.1f "$ready")" 3
  goal "$browser: seconds for a search or a sort" "$(printf %.2f "$search")" 1
done
exit "$missed"
