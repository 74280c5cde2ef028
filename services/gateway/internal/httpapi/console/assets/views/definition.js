// A Pipe's definition, in words.

import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { count, duration, field, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { card, facts } from '../ui/page.js';

function windowOf(o) {
  if (o.session_ns) return `sessions of ${duration(o.session_ns)}`;
  return o.window_months ? count(o.window_months, 'month') : o.window_ns > 0 && duration(o.window_ns);
}

/** What an operation does, in a few words. */
export function purpose(o) {
  if (o.operation === 'window') return windowOf(o) ? `${o.compute ? 'totals' : o.aggregation.aggregation} over ${windowOf(o)}` : 'running totals';
  if (o.join) return 'join';
  if (o.operation === 'enrich') return 'enrich';
  return o.deduplicate ? 'deduplicate' : o.where ? 'filter' : 'forward';
}

const timings = ['slide', 'max_late', 'watermark', 'grace', 'idle', 'expire'];

const code = (text) => text && h('code', visible(text));

const named = (columns, spell) => columns?.map((column) => h('div', code(`${column.name} = ${spell(column)}`)));

const aggregate = (a) =>
  [a.aggregation === 'average' ? 'AVG' : a.aggregation.toUpperCase(), a.percent ?? a.n, a.field && field(a.field)].filter(Boolean).join(' ');

export const definition = ({ operation: o, ...p }) => card('Definition', facts([
  ['Operation', purpose(o)],
  ['Subscription', p.subscription && link('subscription', p.subscription)],
  ['Time', o.time_field && code(field(o.time_field))],
  ['Zone', o.zone],
  ['Deduplicate by', o.deduplicate && [code(field(o.deduplicate.by)), ` within ${duration(o.deduplicate.within_ns)}`]],
  ['Join on', o.join && [code(`${field(o.join.left)} = ${field(o.join.right)}`), ` within ${duration(o.join.within_ns)}`]],
  [p.lookup_store ? 'Look up' : 'By', o.key && code(field(o.key))],
  ['Where', code(o.where)],
  ['Each', code(o.each)],
  ['Select', code(o.select)],
  ['Key', code(o.output_key)],
  ['Metadata', code(o.metadata)],
  ['Delete when', code(o.delete_when)],
  ['Windows', code(timings.filter((name) => o[`${name}_ns`]).map((name) => `${name.toUpperCase()} ${duration(o[`${name}_ns`])}`).join(', '))],
  ['By', named(o.compute?.by, (by) => field(by.field))],
  ['Compute', named(o.compute?.aggregates, aggregate)],
  ['Of', o.aggregation?.value && code(field(o.aggregation.value))],
  ['Watermark', p.watermark_ns && `${time(p.watermark_ns)} UTC`],
  ['Worker', p.compute_owner ?? 'none'],
]));
