// Users' bytes on the page: as text if they are text, and otherwise in hex.

import { decode, head, hex, hexDump, visible } from '../lib/bytes.js';
import { h, put } from '../lib/dom.js';
import { size } from '../lib/format.js';
import { isJSON } from '../lib/json.js';
import { button } from './form.js';
import { attempt } from './notice.js';

const previewBytes = 240;
/** No more of any value than this is put on the page. */
export const shownBytes = 64 << 10;
// Nesting past this is not indented further, or a few KiB of brackets would make a GiB of spaces.
const maxDepth = 24;

/** One line, for a table. */
export function preview(base64) {
  const { bytes, text, cut } = head(base64, previewBytes);
  if (bytes.length === 0) return h('span.faint', 'empty');
  if (text === null) return [h('span.tag', 'binary'), h('span.faint', hex(bytes.subarray(0, 48)))];
  return visible(text) + (cut ? '…' : '');
}

/** Indents and colours valid JSON without parsing it, so that every number and repeated name stays as written. */
export function prettyJSON(text) {
  const tokens = text.match(/"(?:[^"\\]|\\.)*"|[[\]{},:]|[^\s"[\]{},:]+/g);
  let depth = 0;
  const newline = (step) => `\n${'  '.repeat(Math.min(depth += step, maxDepth))}`;
  const pre = h('pre.content');
  tokens.forEach((token, i) => {
    if ('[{'.includes(token)) pre.append(token + (']}'.includes(tokens[i + 1]) ? '' : newline(1)));
    else if (']}'.includes(token)) pre.append(('[{'.includes(tokens[i - 1]) ? '' : newline(-1)) + token);
    else if (token === ',') pre.append(token + newline(0));
    else if (token === ':') pre.append(': ');
    else if (token[0] !== '"') pre.append(h('span.literal', token));
    else pre.append(h(tokens[i + 1] === ':' ? 'span.member' : 'span.string', visible(token)));
  });
  return pre;
}

function download(base64, name) {
  // Of this type, the browser can only save it.
  const url = URL.createObjectURL(new Blob([decode(base64)], { type: 'application/octet-stream' }));
  h('a', { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** A value in each way that it can be shown. If base64 is only its start, give its fullSize, and whole() to fetch it. */
export function content(title, base64, { fullSize, whole = () => base64 ?? '' } = {}) {
  const start = head(base64, shownBytes);
  const total = fullSize ?? start.size;
  const cut = start.bytes.length < total;
  const ways = Object.entries({
    JSON: start.text !== null && !cut && isJSON(start.text) && (() => prettyJSON(start.text)),
    Text: start.text !== null && (() => h('pre.content', visible(start.text))),
    Hex: () => h('pre.content.dump', hexDump(start.bytes)),
  }).filter(([, draw]) => draw);

  const body = h('div');
  const choose = (chosen) => {
    choices.forEach((choice, i) => { choice.ariaPressed = i === chosen; });
    put(body, total ? ways[chosen][1]() : h('pre.content.faint', 'empty'));
  };
  const choices = ways.map(([way], i) => button(way, () => choose(i)));
  choose(0);
  const save = button('Download', () => attempt(async () => download(await whole(), `${title.toLowerCase()}.bin`)), { class: 'quiet', 'aria-label': `Download the ${title.toLowerCase()}` });
  return h('section.value',
    h('header', h('h3', title), h('span.faint', cut ? `the first ${size(start.bytes.length)} of ${size(total)}` : size(total)), save, h('div.segments', choices)),
    body);
}
