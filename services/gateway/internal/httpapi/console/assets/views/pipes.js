import { describe, isRefusedKey, run } from '../lib/api.js';
import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { compact, duration, field, number, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { dropButton } from '../ui/dialog.js';
import { button } from '../ui/form.js';
import { icon } from '../ui/icons.js';
import { listing } from '../ui/listing.js';
import { live } from '../ui/live.js';
import { attempt, badge, failure } from '../ui/notice.js';
import { card, facts, figures, headingOf } from '../ui/page.js';
import { flow } from './flow.js';
import { lagColumn, refreshMillis } from './progress.js';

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
    p.source = sources.get(p.subscription) ?? await find(p.subscription, signal);
    sources.set(p.subscription, p.source);
  }));
}

function purpose({ operation: o }) {
  if (o.operation === 'window') return `${o.aggregation.aggregation} over ${duration(o.window_ns)}`;
  return o.operation === 'forward' && o.where ? 'filter' : o.operation;
}

const pipeBox = (changed) => (p) => {
  const [verb, command, done, symbol] = p.stage === 'paused' ? ['Resume', 'resume_pipe', 'resumed', 'play'] : ['Pause', 'pause_pipe', 'paused', 'pause'];
  const toggle = () => attempt(() => run(command, { name: p.name }), `Pipe ${p.name} is ${done}`).then(changed);
  return [
    h('div', h('small', purpose(p)), link('pipe', p.name), h('div.actions', stateOf(p), p.lag > 0 && h('small', `lag ${compact(p.lag)}`))),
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
    ['Written', (p) => number(p.counts?.written), 'number'],
    lagColumn,
  ],
  none: ['pipe', 'No Pipes yet', 'Create one at the WCL prompt:', "CREATE PIPE shop.filter FROM FEED shop.orders\n  TO FEED shop.large WHERE 'payload.total > 100'"],
});

function about({ operation: o, counts, ...p }) {
  const code = (text) => text && h('code', visible(text));
  return h('div.columns',
    card('Definition', facts([
      ['Operation', purpose({ operation: o })],
      ['Subscription', link('subscription', p.subscription)],
      ['By', o.key && code(field(o.key))],
      ['Of', o.aggregation?.value && code(field(o.aggregation.value))],
      ['Where', code(o.where)],
      ['Select', code(o.select)],
      ['Watermark', p.watermark_ns && `${time(p.watermark_ns)} UTC`],
      ['Worker', p.compute_owner ?? 'none'],
    ])),
    counts && card('Records set apart', facts([
      ...['filtered', 'missed', 'quarantined', 'late', 'unreadable', 'refused'].map((name) => [name, number(counts[name])]),
      ['latest skip', code(counts.last_skip)],
    ])));
}

export function pipe({ name, signal }) {
  const findSources = sourceFinder();
  const load = async (own) => {
    const row = await describe('pipe', name, own);
    await findSources([row], own);
    return row;
  };
  const body = live(signal, load, (p) => [
    h('div.problem', p.problem && failure({ message: p.problem, remedy: 'the Pipe goes on by itself once that is mended' })),
    flow([p], pipeBox(body.refresh)),
    figures([['Lag', number(p.lag), 'records yet to take effect'], ['Consumed', number(p.counts?.consumed), 'over its life'], ['Written', number(p.counts?.written), 'to its output Feed']]),
    about(p),
  ], refreshMillis);
  return [headingOf('pipe', name, dropButton('pipe', name, 'Its open windows will be lost, with any Subscription and store that were made for it.')), body];
}
