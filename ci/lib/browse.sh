#!/usr/bin/env bash
# Opens a page with no window, and prints what it logs until this is stopped or two minutes have passed.
# usage: ci/lib/browse.sh chromium|firefox FILE
set -euo pipefail
profile=$(mktemp -d)
trap 'kill "$browser" 2>/dev/null; wait; rm -rf "$profile" 2>/dev/null' EXIT
if [ "$1" = chromium ]; then
  command=(chromium --headless --no-sandbox --disable-gpu --disable-background-networking --enable-logging=stderr "--user-data-dir=$profile")
else
  echo 'user_pref("browser.dom.window.dump.enabled", true);' >"$profile/user.js"
  command=(firefox-esr --headless --offline --no-remote --profile "$profile")
fi
HOME=$profile timeout 120 "${command[@]}" "$2" 2>&1 &
browser=$!
wait
