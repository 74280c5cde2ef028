// What has become of the records that a Pipe has consumed.

import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { card, facts } from '../ui/page.js';

const fates = [['used', 'note'], ['filtered', 'plain'], ['missed', 'warn'], ['rejected', 'bad']];

const term = (name, value, tone) => h('div.term', { class: tone }, h('h2', name), h('b', number(value)));

/** The sum that always holds, over the Pipe's life. Its counts are missing while no worker has read its journal. */
export const account = ({ counts, lag }) => h('section.card.account',
  h('div.sum',
    term('consumed', counts?.consumed),
    fates.map(([fate, tone], i) => [h('span.sign', i === 0 ? '=' : '+'), term(fate, counts?.[fate], tone)]),
    h('div.shares', fates.map(([fate, tone]) => counts?.[fate] > 0 && h('i', { class: tone, style: `flex-grow: ${counts[fate]}` })))),
  h('div.term.lag', h('h2', 'Lag'), h('b', number(lag)), h('small', 'records yet to take effect')));

const labels = {
  written: 'Written to its Feed',
  quarantined: 'Missed, and quarantined',
  unmatched: 'Used without a match',
  waiting: 'Waiting for a partner',
  late: 'Rejected as late',
  unreadable: 'Rejected as unreadable',
  refused: 'Rejected by a limit or its Feed',
  rejected_results: 'Results that its Feed refused',
  retried: 'Retried',
  future: 'Dated in the future',
  gaps: 'Times that records expired unread',
};

export const details = ({ counts }) => counts && card('Counts', facts(Object.entries(labels).map(([name, label]) =>
  [label, (counts[name] > 0 || name === 'written') && number(counts[name])])));
