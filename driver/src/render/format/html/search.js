// What the search and `where` accept: all that `--kernel` and `--where` do, and the page's own words.
const squeezed = (text) => text.toLowerCase().replace(/\s+/g, "");

// `*` stands for anything, and `?` for one character. Each part is found after the last, so no pattern takes long.
function wildcard(pattern) {
  const parts = pattern.split("*").filter(Boolean).map((part) => new RegExp(part.replace(/[^\w?]/g, "\\$&").replaceAll("?", "."), "g"));
  return (text) => {
    let at = 0;
    return parts.every((part) => {
      part.lastIndex = at;
      const isFound = part.test(text);
      at = part.lastIndex;
      return isFound;
    });
  };
}

// A signature as a profiler prints it has a result and parameters, which names here lack.
function withoutSignature(text) {
  const bare = text.trim().replace(/^void\s+/, "").replace(/\s*(\[clone [^\]]*\]|\.kd)$/, "");
  if (!bare.endsWith(")")) return bare;
  let [at, depth] = [bare.length, 0];
  do depth += { ")": 1, "(": -1 }[bare[--at]] ?? 0;
  while (at > 0 && depth > 0);
  return bare.slice(0, at) || bare;
}

// A name with brackets is one phrase. Other words may come in any order. A file is found by its whole name alone.
function searchTest(text, hasSeveralFiles) {
  const name = withoutSignature(text);
  const phrases = /[<[(]/.test(name) ? [squeezed(name)] : name.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = phrases.map((phrase) => {
    const matches = wildcard(phrase);
    const isFile = (file) => hasSeveralFiles && `/${file.toLowerCase()}`.endsWith(`/${phrase}`);
    return ({ name, variant, features, file }) =>
      matches(variant ? `${name.lower}[${squeezed(variant)}]` : name.lower) || matches(name.symbol.toLowerCase()) ||
      (features && matches(`${name.lower}[${features}]`)) || isFile(file);
  });
  return (kernel) => tests.every((test) => test(kernel));
}

const UNITS = { "": 1, b: 1, x: 1, "%": 0.01, "µs": 1e-6, us: 1e-6, ms: 1e-3, s: 1, k: 1e3, m: 1e6 };

// `readers` has a function for each word that may be compared. The result is null if the text cannot be read.
function conditionTest(text, readers) {
  const clause = (words) => {
    const [, name, sign, number, unit] = squeezed(words).replace(/true$/, "1").replace(/false$/, "0").match(/^([^<>=!]+)(<=|>=|==|!=|<|>|=)(\d+(?:\.\d+)?)(\D*)$/) ?? [];
    const [read, limit] = [readers.get(name), number * UNITS[unit]];
    if (!read || isNaN(limit)) return null;
    return (kernel) => {
      const value = read(kernel);
      return value != null && (value === limit ? /^[<>=]?=/.test(sign) : sign.includes(value < limit ? "<" : ">") || sign === "!=");
    };
  };
  const clauses = text.split(/ and |&&|,/).filter((words) => words.trim()).map(clause);
  return clauses.includes(null) ? null : (kernel) => clauses.every((holds) => holds(kernel));
}
