#!/usr/bin/env bash
# Lints the project's workflows, and those in the recipes, with actionlint. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=ci/lib/compilers.sh
source ci/lib/compilers.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
awk -v to="$work" '/^```$/ { file = "" } file { print > file } /^```yaml$/ { file = to "/recipe" ++count ".yml" }' docs/recipes.md
"$(conda cmake cmake ninja actionlint)/actionlint" .github/workflows/*.yml "$work"/*.yml
