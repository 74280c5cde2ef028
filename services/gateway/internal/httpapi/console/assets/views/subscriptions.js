import { describe, get, run } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, duration, number, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { Series, chart } from '../ui/chart.js';
import { dropButton } from '../ui/dialog.js';
import { listing } from '../ui/listing.js';
import { live } from '../ui/live.js';
import { badge, empty } from '../ui/notice.js';
import { card, facts, headingOf } from '../ui/page.js';
import { table } from '../ui/table.js';
import { lagColumn, refreshMillis, seekButton, startOf, troubles } from './progress.js';
import { quarantine } from './quarantine.js';

const shownMembers = 100;

const sourceOf = (s) => (s.feed_id ? link('feed', s.source) : `every Feed of ${s.source}`);

export const subscriptions = ({ signal }) => listing(signal, {
  kind: 'subscriptions',
  title: 'Subscriptions',
  subtitle: 'Records shared among members, each key in order',
  columns: [
    ['Name', (s) => link('subscription', s.name)],
    ['Source', sourceOf, 'wide'],
    ['Members', (s) => number(s.members), 'number'],
    ['Quarantined', (s) => (s.quarantined ? badge('warn', number(s.quarantined)) : '0'), 'number'],
    lagColumn,
  ],
  none: ['subscription', 'No Subscriptions yet', 'A Subscription shares a Feed among any number of workers.', 'wwctl consume --subscription shop.billing --feed shop.orders'],
});

function members({ tick, member_epochs: epochs = {}, leases = {} }) {
  const alive = Object.values(leases).filter((lease) => lease.expires_at_tick > tick);
  const rows = Object.entries(epochs).map(([id, epoch]) => {
    const own = alive.filter((lease) => lease.member_id === id);
    return { id, epoch, leases: own.length, windows: own.reduce((sum, lease) => sum + lease.windows, 0), ends: Math.max(...own.map((lease) => lease.expires_at_tick - tick)) };
  }).sort((a, b) => Math.sign(b.leases) - Math.sign(a.leases) || a.id.localeCompare(b.id));
  if (rows.length === 0) return card('Members', empty('subscription', 'No members', 'None has joined in the last hour. A Pipe reads without joining.'));
  const stateOf = (m) => (m.windows ? badge('good', 'working') : m.leases ? badge('note', 'waiting') : badge('plain', 'no lease'));
  return card('Members', table([
    ['Member', (m) => m.id, 'mono wide'],
    ['State', stateOf],
    ['Epoch', (m) => number(m.epoch), 'number'],
    ['Key windows', (m) => number(m.windows), 'number'],
    ['Lease ends in', (m) => (m.leases ? `${m.ends} s` : '–'), 'number'],
  ], rows.slice(0, shownMembers), { key: (m) => m.id }), rows.length > shownMembers && h('span.faint', `${shownMembers} of ${number(rows.length)}`));
}

const about = ({ exhausted_policy: budget, ...s }) => card('About', facts([
  ['Source', sourceOf(s)],
  ['Active members', number(s.members)],
  ['Starts at', startOf(s.start)],
  ['Delay', s.delivery_delay_ns && duration(s.delivery_delay_ns)],
  ['On failure', budget ? `${count(budget.max_delivery_attempts, 'attempt')}, then ${budget.disposition ?? 'quarantine'}` : 'retried until acknowledged'],
  ['Created', `${time(s.created_at_ns)} UTC`],
]));

export function subscription({ name, signal }) {
  const lag = new Series();
  const load = (own) => Promise.all([
    describe('subscription', name, own),
    get('/v1/subscriptions/members/state', { subscription: name }, { signal: own }),
    run('inspect_quarantine', { subscription: name }, own),
  ]);
  const body = live(signal, load, ([s, state, asides]) => {
    if (s.lag != null) lag.add(s.lag);
    return [troubles(s), h('div.columns', chart(lag, { title: 'Lag', unit: 'records', tone: 'third' }), about(s)), members(state), quarantine(name, asides.data ?? [], body.refresh)];
  }, refreshMillis);
  return [headingOf('subscription', name,
    seekButton(name, 'Ingest time', (start) => run('seek_subscription', { name, start }), body.refresh),
    dropButton('subscription', name, 'Its progress and its quarantine will be lost.')), body];
}
