// Just enough of WCL to tell whether a script needs a second thought. The gateway does the parsing.

// A comment, a mark, or a word of bare and quoted parts.
const tokens = /--[^\r\n]*|\/\*[^]*?\*\/|[;,=]|(?:'[^']*'|[^\s\x85;',=])+/g;

// What only looks, adds, or is undone by its opposite. Any other statement is asked about, one that is new to WCL too.
const harmless = new Set(['SHOW', 'DESCRIBE', 'INSPECT', 'EXPLAIN', 'GET', 'SCAN', 'CREATE', 'DEFINE', 'PAUSE', 'RESUME']);

const isHarmless = (words) => harmless.has(words[0].toUpperCase()) && !/^CREATE OR REPLACE /i.test(words.join(' '));

/** The statements of a script that may take something away. */
export function weighty(script) {
  const statements = [[]];
  for (const token of script.match(tokens) ?? []) {
    if (token === ';') statements.push([]);
    else if (!/^(--|\/\*)/.test(token)) statements.at(-1).push(token);
  }
  return statements.filter((words) => words.length > 0 && !isHarmless(words)).map((words) => words.join(' '));
}
