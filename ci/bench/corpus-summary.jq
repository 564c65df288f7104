# Totals, kernels helped and hurt, and the extremes of a `wavefit report --format json`, as Markdown.
def total(figure): map(figure // 0) | add;
def change(figure): "\(total(.stock | figure)) → \(total(figure))";
def count(condition): map(select(condition)) | length;
def growth: .instructions / .stock.instructions;
def line: "- \(.file) \(.name[:60]): instructions \(.stock.instructions) → \(.instructions), scratch \(.stock.scratch_bytes) → \(.scratch_bytes)";

.kernels | group_by(.target)[]
| "## \(.[0].target): \(length) kernels\n",
  "| Figure | Stock → wavefit | Helped | Hurt |\n|---|---|---|---|",
  ( ("scratch_bytes", "lds_bytes", "vgpr_spills", "vgpr", "instructions", "occupancy", "folded_flat_offsets") as $name
    | [count(.[$name] < .stock[$name]), count(.[$name] > .stock[$name])] as $moved
    | (if $name == "occupancy" or $name == "folded_flat_offsets" then $moved | reverse else $moved end) as [$helped, $hurt]
    | "| \($name) | \(change(.[$name])) | \($helped) | \($hurt) |" ),
  "\n| Project | Kernels | With scratch | Instructions |\n|---|---|---|---|",
  ( group_by(.file | split("/")[0])[]
    | "| \(.[0].file | split("/")[0]) | \(length) | \(count(.stock.scratch_bytes > 0)) → \(count(.scratch_bytes > 0)) | \(change(.instructions)) |" ),
  ( sort_by(growth) | "\nBest:", (.[:3][] | line), "\nWorst:", (reverse[:3][] | line) ),
  ""
