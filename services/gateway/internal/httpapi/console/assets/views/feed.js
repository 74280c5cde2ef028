import { describe, isRefusedKey, run } from '../lib/api.js';
import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { number, size, time } from '../lib/format.js';
import { dropButton } from '../ui/dialog.js';
import { live, loaded } from '../ui/live.js';
import { badge, empty } from '../ui/notice.js';
import { card, facts, headingOf, tabs } from '../ui/page.js';
import { table } from '../ui/table.js';
import { browse } from './browse.js';
import { keeps, stateOf } from './feeds.js';
import { search } from './search.js';

const refreshMillis = 5000;

function copy(c, owner) {
  if (c.error) return badge('bad', `${c.node} silent`);
  if (!c.voter) return badge('warn', `${c.node} filling`);
  return c.node === owner ? badge('good', `${c.node} owns`) : badge('plain', c.node);
}

function ranges(name, signal) {
  const load = (own) => run('inspect_placement', { feed: name }, own).catch((error) => {
    if (!isRefusedKey(error)) throw error;
    return {};
  });
  return live(signal, load, ({ data }) => (data
    ? card('Ranges', table([
      ['Key windows', (r) => `${r.first_window}–${r.last_window}`, 'mono'],
      ['Copies', (r) => h('div.actions', r.copies.map((c) => copy(c, r.owner))), 'wide'],
      ['Records', (r) => number(r.records), 'number'],
      ['Size', (r) => size(r.bytes), 'number'],
    ], data.range_assignments), h('span.faint', `${number(data.retained_records)} records, ${size(data.retained_bytes)} in all`))
    : card('Ranges', empty('node', 'Not for this key', 'Seeing where a Feed lives needs manage on *.'))), refreshMillis);
}

const details = (f, signal) => [
  card('About', facts([
    ['State', stateOf(f)],
    ['Comment', f.comment && visible(f.comment)],
    ['Keeps', keeps(f)],
    ['Created', `${time(f.created_at_ns)} UTC`],
    ['Id', h('code', f.feed_id)],
    ...Object.entries(f.properties ?? {}).map(([name, value]) => [visible(name), h('code', visible(value))]),
  ])),
  ranges(f.name, signal),
];

const views = new Map([['records', browse], ['search', search], ['details', details]]);

export function feed({ name, query, signal }) {
  const tab = views.has(query.get('tab')) ? query.get('tab') : 'records';
  return [
    headingOf('feed', name, dropButton('feed', name, 'All of its records will be deleted.')),
    tabs('feed', name, { records: 'Records', search: 'Search', details: 'Details' }, tab),
    loaded(signal, (own) => describe('feed', name, own), (row) => views.get(tab)(row, signal)),
  ];
}
