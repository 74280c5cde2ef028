// The status in plain words.

import { h } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { address, hasPage, nouns } from '../lib/links.js';
import { icon } from '../ui/icons.js';
import { prose } from '../ui/notice.js';
import { facts } from '../ui/page.js';

export const tones = { healthy: 'good', degraded: 'warn', failing: 'bad' };

// Problems start unfolded and notes folded. These are the ones that the user has turned the other way.
const turned = new Set();

function finding(f, i, all) {
  const key = `${f.code} ${f.name} ${all.slice(0, i).filter((g) => g.code === f.code && g.name === f.name).length}`;
  const isNote = f.condition === 'healthy';
  const tone = isNote ? 'note' : tones[f.condition];
  const fold = () => { if (!turned.delete(key)) turned.add(key); };
  return h('details.finding', { class: tone, 'data-key': key, open: isNote === turned.has(key) },
    h('summary', { onclick: fold }, icon(tone), h('span', prose(f.what))),
    facts([
      ['Why', prose(f.why)],
      ['Meanwhile', prose(f.doing)],
      ['To do', [prose(f.remedy), ' ', hasPage(f.kind) && h('a', { href: address(f.kind, f.name) }, `Open the ${nouns[f.kind]}`)]],
    ]));
}

export function findings(status) {
  const tone = tones[status.condition];
  return h('section.card.status', { class: tone },
    h('div.verdict', icon(tone), h('h2', capital(status.condition)), h('p', prose(status.summary))),
    status.findings.map(finding),
    status.omitted && h('p.more', `There are ${status.omitted} more findings of these kinds.`));
}
