// Reads what a Pipe has computed, in one form for windows and COMPUTE alike.
// A row is { groups, start, end, totals }. Its groups and totals are cells, and it has no start or end without windows.

import { fitting, post } from './api.js';
import { decode } from './bytes.js';
import { field } from './format.js';
import { parseVerbatim } from './json.js';
import { Moment, Zone } from './moments.js';
import { belowPanes, emittedPane, storedPane } from './panes.js';

// One reading ends at the first of these, in a store and again in a Feed.
const [maxRows, maxBytes, maxPages] = [10_000, 16 << 20, 20];
const pageRows = 1000;

/** What the rows of an operation hold: { groups, totals, windowed, zone }. A column is { name, of, kind }. */
export function shapeOf(o) {
  const shape = { windowed: Boolean(o.window_ns || o.window_months || o.session_ns), zone: new Zone(o.zone) };
  if (o.compute) {
    const groups = (o.compute.by ?? []).map((by) => ({ name: by.name, of: by.field }));
    return { ...shape, groups, totals: o.compute.aggregates.map((a) => ({ name: a.name, of: a.field, kind: a.aggregation })) };
  }
  const { aggregation: kind, value } = o.aggregation;
  const [nameOf, count] = [(f) => f.field ?? f.name ?? field(f), { name: 'count', kind: 'count' }];
  return {
    ...shape,
    groups: o.key ? [{ name: nameOf(o.key), of: o.key }] : [],
    totals: kind === 'count' ? [count] : [{ name: `${kind} of ${nameOf(value)}`, of: value, kind }, count],
  };
}

const objectOf = (stored) => parseVerbatim(new TextDecoder().decode(decode(stored.payload_base64)));

function computedRow(shape, stored) {
  const object = objectOf(stored);
  const moments = (value) => (typeof value === 'string' ? Moment.parse(value) : Array.isArray(value) ? value.map(moments) : value);
  const cell = ({ name, of }) => {
    const value = Object.hasOwn(object, name) ? object[name] : null;
    return of?.as === 'timestamp' ? moments(value) : value;
  };
  const window = shape.windowed && { start: Moment.parse(object.window_start), end: Moment.parse(object.window_end) };
  return { groups: shape.groups.map(cell), totals: shape.totals.map(cell), ...window };
}

/** A key that is below those of all the windows of a row's group. A store without columns has them as group/start. */
function belowWindows(shape, stored, hasColumns) {
  const object = objectOf(stored);
  return hasColumns ? { primary_key: shape.groups.map(({ name }) => object[name]) } : { key_base64: btoa(atob(stored.key_base64).replace(/[^/]*$/, '')) };
}

export const groupKey = (row) => JSON.stringify(row.groups);

/** Calls readPage(), which gives the records or rows that it has read and whether any are left, within the bounds. */
async function readsAll(readPage) {
  for (let pages = 0, rows = 0, bytes = 0; pages < maxPages && rows < maxRows && bytes < maxBytes; pages++) {
    const { read, more } = await readPage();
    if (!more) return true;
    rows += read.length;
    bytes += read.reduce((sum, r) => sum + (r.key_base64?.length ?? 0) + (r.payload_base64?.length ?? 0), 0);
  }
  return false;
}

/** A store is in order of group and then time. So it is read backwards, and a group that fills a page is left for the next. */
async function readStore({ operation: o, output_store: store }, shape, hasColumns, signal) {
  const parse = (stored) => {
    try {
      return o.compute ? computedRow(shape, stored) : storedPane(o, stored);
    } catch {
      return null; // someone else has put it in the store
    }
  };
  const found = [];
  let [from, skipped] = [{}, false];
  const ended = await readsAll(async () => {
    const page = await fitting(pageRows, signal, (limit, options) => post('/v1/state-stores/iterate', { store, reverse: shape.windowed, limit, ...from }, options));
    const rows = page.rows.map(parse).filter(Boolean);
    found.push(...rows);
    from = { after_key_base64: page.next_key_base64 };
    const filled = shape.windowed && shape.groups.length > 0 && page.next_key_base64 && rows.length > 1 && groupKey(rows[0]) === groupKey(rows.at(-1));
    if (filled) {
      const last = page.rows.findLast(parse);
      [from, skipped] = [{ to: o.compute ? belowWindows(shape, last, hasColumns) : belowPanes(last) }, true];
    }
    return { read: page.rows, more: page.next_key_base64 };
  });
  return { rows: found, whole: ended && !skipped };
}

/** The newest first. Others may write to the Feed too. */
async function readEmitted({ operation: o, output_feed: feed, pipe_id: id }, signal) {
  const rows = [];
  let through;
  const whole = await readsAll(async () => {
    const page = await fitting(pageRows, signal, (limit, options) => post('/v1/feeds/records/query', { feed, reverse: true, through, limit }, options));
    rows.push(...page.records.filter((r) => r.producer_id === id && r.metadata_base64?.['window.emitted']).map((r) => emittedPane(o, r)));
    through = page.next;
    return { read: page.records, more: !page.done };
  });
  return { rows, whole };
}

/**
 * Gives { shape, rows, whole }, where whole says that no row is left out. The store is as DESCRIBE gives it.
 * Without COMPUTE a window leaves the store when it is emitted, so the Feed is read after the store, and its latest revision stands.
 */
export async function readTotals(pipe, store, signal) {
  const shape = shapeOf(pipe.operation);
  const stored = await readStore(pipe, shape, Boolean(store.schema), signal);
  if (pipe.operation.compute || !pipe.output_feed) return { shape, ...stored };
  const emitted = await readEmitted(pipe, signal);
  const latest = new Map();
  for (const row of [...emitted.rows, ...stored.rows]) {
    const [key, count] = [JSON.stringify([row.groups, row.start]), (r) => BigInt(r.totals.at(-1).rawJSON)];
    if (!latest.has(key) || count(row) > count(latest.get(key))) latest.set(key, row);
  }
  return { shape, rows: [...latest.values()], whole: stored.whole && emitted.whole };
}
