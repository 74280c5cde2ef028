// The records that a Subscription has set aside.

import { run } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { confirm } from '../ui/dialog.js';
import { button } from '../ui/form.js';
import { attempt, badge, empty } from '../ui/notice.js';
import { card } from '../ui/page.js';
import { table } from '../ui/table.js';
import { clip, lookUp, openRecord } from './record.js';

const shownRows = 100;

export function quarantine(subscription, asides, changed) {
  if (asides.length === 0) return card('Quarantine', empty('good', 'Nothing is set aside', 'Records that use up their delivery attempts appear here.'));
  const kept = asides.filter((a) => a.disposition !== 'skip' && !a.redelivering);
  // By Cursor even for all of them, so that none goes which the user has not been told of.
  const release = (chosen, discard) => run('release_quarantine', { subscription, cursors: chosen.map((a) => a.cursor), discard });
  const redeliver = (chosen) => attempt(() => release(chosen, false), `${count(chosen.length, 'record')} will be delivered again`).then(changed);
  const discard = (chosen) => confirm({ title: `Discard ${count(chosen.length, 'record')}?`, verb: 'Discard', action: () => release(chosen, true) },
    h('p', `${subscription} will never deliver what is discarded. It stays in its Feed.`)).then(changed);

  const actions = (a) => h('div.actions',
    button('View', () => attempt(async () => openRecord(clip(await lookUp(a.feed, a.cursor)))), { class: 'quiet' }),
    kept.includes(a) && [button('Redeliver', () => redeliver([a]), { class: 'quiet' }), button('Discard', () => discard([a]), { class: 'quiet danger' })]);
  return card('Quarantine', [
    table([
      ['Set aside (UTC)', (a) => time(a.set_aside_at_ns), 'mono faint'],
      ['Feed', (a) => link('feed', a.feed), 'wide'],
      ['State', (a) => (a.redelivering ? badge('note', 'redelivering') : badge(kept.includes(a) ? 'warn' : 'plain', a.disposition))],
      ['Attempts', (a) => number(a.attempts), 'number'],
      ['', actions],
    ], asides.slice(0, shownRows), { key: (a) => a.cursor }),
    asides.length > shownRows && h('footer.pager', h('span', `The first ${shownRows} of ${number(asides.length)}. wwctl quarantine list gives all.`)),
  ], kept.length > 1 && [button('Redeliver all', () => redeliver(kept)), button('Discard all', () => discard(kept), { class: 'danger' })]);
}
