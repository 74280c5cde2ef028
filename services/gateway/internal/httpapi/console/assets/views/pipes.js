import { describe, isRefusedKey, run } from '../lib/api.js';
import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { capital, compact, number } from '../lib/format.js';
import { address, link } from '../lib/links.js';
import { dropButton } from '../ui/dialog.js';
import { button } from '../ui/form.js';
import { icon } from '../ui/icons.js';
import { listing } from '../ui/listing.js';
import { live, loaded } from '../ui/live.js';
import { attempt, badge, failure } from '../ui/notice.js';
import { headingOf, tabs } from '../ui/page.js';
import { account, details } from './counts.js';
import { definition, purpose } from './definition.js';
import { flow } from './flow.js';
import { lagColumn, refreshMillis } from './progress.js';
import { rejects } from './rejects.js';
import { results } from './results.js';

const stateOf = (p) => badge({ running: 'good', blocked: 'bad', paused: 'warn' }[p.state] ?? 'plain', p.state);

/** Makes what gives Pipes their sources. It asks about each Subscription once. */
function sourceFinder() {
  const sources = new Map();
  const find = async (name, signal) => {
    try {
      const subscription = await describe('subscription', name, signal);
      return { kind: subscription.feed_id ? 'feed' : 'domain', name: subscription.source };
    } catch (error) {
      if (!isRefusedKey(error)) throw error;
      return { kind: 'subscription', name }; // the key may see the Pipe, and not what it reads
    }
  };
  return (rows, signal) => Promise.all(rows.map(async (p) => {
    if (!p.source_store && !sources.has(p.subscription)) sources.set(p.subscription, await find(p.subscription, signal));
    p.source = p.source_store ? { kind: 'state_store', name: p.source_store } : sources.get(p.subscription);
  }));
}

const pipeBox = (changed) => (p) => {
  const [verb, command, done, symbol] = p.stage === 'paused' ? ['Resume', 'resume_pipe', 'resumed', 'play'] : ['Pause', 'pause_pipe', 'paused', 'pause'];
  const toggle = () => attempt(() => run(command, { name: p.name }), `Pipe ${p.name} is ${done}`).then(changed);
  return [
    h('div', h('small', purpose(p.operation)), link('pipe', p.name), h('div.actions', stateOf(p), p.lag > 0 && h('small', `lag ${compact(p.lag)}`))),
    button(icon(symbol), toggle, { 'aria-label': `${verb} ${p.name}`, title: verb }),
  ];
};

export const pipes = ({ signal }) => listing(signal, {
  kind: 'pipes',
  title: 'Pipes',
  subtitle: 'Jobs that forward, enrich or total records, exactly once',
  complete: sourceFinder(),
  above: (rows, refresh) => flow(rows, pipeBox(refresh)),
  columns: [
    ['Name', (p) => link('pipe', p.name)],
    ['State', stateOf],
    ['Remarks', (p) => visible(p.problem ?? ''), 'wide wraps faint'],
    ['Consumed', (p) => number(p.counts?.consumed), 'number'],
    ['Rejected', (p) => (p.counts?.rejected > 0 ? h('a', { href: address('pipe', p.name, { tab: 'rejects' }) }, number(p.counts.rejected)) : number(p.counts?.rejected)), 'number'],
    ['Written', (p) => number(p.counts?.written), 'number'],
    lagColumn,
  ],
  none: ['pipe', 'No Pipes yet', 'Create one at the WCL prompt:', "CREATE PIPE shop.filter FROM FEED shop.orders\n  TO FEED shop.large WHERE 'payload.total > 100'"],
});

function overview(name, signal) {
  const findSources = sourceFinder();
  const load = async (own) => {
    const row = await describe('pipe', name, own);
    await findSources([row], own);
    return row;
  };
  const view = live(signal, load, (p) => [flow([p], pipeBox(view.refresh)), h('div.columns', definition(p), details(p))], refreshMillis);
  return view;
}

/** How it stands, which is shown above each tab. */
const standing = (name, signal) => live(signal, (own) => describe('pipe', name, own), (p) => [
  h('div.problem',
    p.problem && failure({ message: p.problem, remedy: 'the Pipe goes on by itself once that is mended' }),
    p.warnings?.map(({ message }) => h('p.remark', badge('warn', 'incomplete'), visible(message))),
    p.state === 'paused' && h('p.remark', stateOf(p), 'It takes no records until it is resumed.'),
    p.rebuilding && h('p.remark', badge('note pulse', 'rebuilding'), 'Its totals stay as they were until it has read all of its StateStore.')),
  account(p),
], refreshMillis);

export function pipe({ name, query, signal }) {
  const draw = (p) => {
    const views = { ...p.operation.operation === 'window' && { results }, overview, rejects };
    const tab = Object.hasOwn(views, query.get('tab')) ? query.get('tab') : Object.keys(views)[0];
    const titles = Object.fromEntries(Object.keys(views).map((view) => [view, capital(view)]));
    return [standing(name, signal), tabs('pipe', name, titles, tab), views[tab](name, signal)];
  };
  return [
    headingOf('pipe', name, dropButton('pipe', name, 'Its open windows will be lost, with any Subscription and store that were made for it.')),
    loaded(signal, (own) => describe('pipe', name, own), draw),
  ];
}
