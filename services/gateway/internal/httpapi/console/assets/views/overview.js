import { get, run } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { age, compact, count, number, size } from '../lib/format.js';
import { link, nouns } from '../lib/links.js';
import { poll } from '../lib/poll.js';
import { session } from '../lib/session.js';
import { Series, chart, meter } from '../ui/chart.js';
import { icon } from '../ui/icons.js';
import { live } from '../ui/live.js';
import { empty, failure, loading } from '../ui/notice.js';
import { card, heading } from '../ui/page.js';
import { table } from '../ui/table.js';
import { findings } from './findings.js';
import { map } from './map.js';

const refreshMillis = 2000;
const shownRows = 6;
// A scoped key's overview adds up this many of each kind.
const scopedRows = 100;

// These outlast a visit to another page.
const [written, read, lag] = [new Series(), new Series(), new Series()];

const lagChart = (note) => chart(lag, { title: 'Consumer lag', unit: 'records', tone: 'third', note });

function busiest({ feeds }) {
  if (feeds.length === 0) return empty('feed', 'All is still', 'No Feed is being written or read.');
  const total = (f) => f.appended_records + f.records_read;
  return table([
    ['Feed', (f) => link('feed', f.feed), 'wide'],
    ['', (f) => meter(total(f) / total(feeds[0]))],
    ['Written/s', (f) => compact(f.appended_records), 'number'],
    ['Read/s', (f) => compact(f.records_read), 'number'],
  ], feeds.slice(0, shownRows), { key: (f) => f.feed });
}

function behind(consumers) {
  return card('Furthest behind', consumers.length === 0 ? empty('subscription', 'Nothing consumes yet', 'Readers, Subscriptions and Pipes appear here with their lag.') : table([
    ['Consumer', (c) => h('span.kind', { title: nouns[c.kind] }, icon(c.kind), link(c.kind, c.name)), 'wide'],
    ['State', (c) => c.state, 'faint'],
    ['Oldest', (c) => (c.waited_ms ? age(c.waited_ms * 1e6) : '–'), 'number'],
    ['Lag', (c) => number(c.lag), 'number'],
  ], consumers.slice(0, shownRows), { key: (c) => c.kind + c.name }));
}

/** Rates need control's leader and the status does not, so neither waits for the other. */
function whole(signal) {
  let status, rates, noStatus, noRates;
  const page = h('div.stack', loading());
  const draw = () => {
    if (!status) return noStatus && patch(page, failure(noStatus));
    const note = (bytes) => (noRates ? 'no answer' : rates && `${size(rates[bytes])}/s`);
    return patch(page, h('div.problem', noStatus && failure(noStatus)), h('div.stack', { class: noStatus && 'stale' },
      findings(status),
      h('div.columns.three',
        chart(written, { title: 'Written', unit: 'records/s', tone: 'first', note: note('appended_bytes') }),
        chart(read, { title: 'Read', unit: 'records/s', tone: 'second', note: note('read_bytes') }),
        lagChart()),
      map(status),
      h('div.columns', card('Busiest Feeds', noRates ? failure(noRates) : rates ? busiest(rates) : loading()), behind(status.consumers))));
  };
  poll(signal, refreshMillis, async () => {
    try {
      [status, noStatus] = [await get('/v1/admin/status', {}, { signal }), null];
      lag.add(status.lag);
    } catch (error) {
      noStatus = error;
    }
    draw();
  });
  poll(signal, refreshMillis, async () => {
    try {
      [rates, noRates] = [await get('/v1/admin/demand/rates', {}, { signal }), null];
      written.add(rates.appended_records);
      read.add(rates.records_read);
    } catch (error) {
      noRates = error;
    }
    draw();
  });
  return page;
}

function scoped(signal) {
  const load = async (own) => {
    const [feeds, readers, subscriptions, pipes] = await Promise.all(['feeds', 'readers', 'subscriptions', 'pipes']
      .map(async (kind) => (await run('show', { kind, limit: scopedRows }, own)).data));
    const consumers = [
      ...readers.map((r) => ({ ...r, kind: 'reader', state: r.session_active ? 'open' : 'closed' })),
      ...subscriptions.filter((s) => !pipes.some((p) => p.subscription === s.name)).map((s) => ({ ...s, kind: 'subscription', state: count(s.members, 'member') })),
      ...pipes.map((p) => ({ ...p, kind: 'pipe' })),
    ].sort((a, b) => Number(b.lag ?? 0) - Number(a.lag ?? 0));
    lag.add(consumers.reduce((sum, c) => sum + Number(c.lag ?? 0), 0));
    return { feeds, consumers };
  };
  return live(signal, load, ({ feeds, consumers }) => [
    h('section.card.status.note', h('div.verdict', icon('note'), h('h2', 'A scoped key'),
      h('p', 'This is what the key may read. Health, nodes and rates need read on *.'))),
    lagChart(`of up to ${scopedRows} of each kind`),
    h('div.columns',
      card('Feeds', feeds.length === 0 ? empty('feed', 'No Feed to show', 'This key may read none. SHOW GRANTS lists its rights.')
        : table([['Feed', (f) => link('feed', f.name)]], feeds.slice(0, shownRows), { key: (f) => f.name }), h('a', { href: '#/feeds' }, 'All Feeds')),
      behind(consumers)),
  ], refreshMillis);
}

export function overview({ signal }) {
  return [heading('Overview', `This Riverbed, through ${location.host}`), session.seesAll ? whole(signal) : scoped(signal)];
}
