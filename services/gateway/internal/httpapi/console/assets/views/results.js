// What a Pipe has computed: a chart of one aggregate, and a table of them all.

import { describe } from '../lib/api.js';
import { visible } from '../lib/bytes.js';
import { compare, isNumber, plotted, spelled } from '../lib/cells.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { link } from '../lib/links.js';
import { Moment } from '../lib/moments.js';
import { groupKey, readTotals } from '../lib/totals.js';
import { drawer } from '../ui/dialog.js';
import { button, input, select } from '../ui/form.js';
import { live } from '../ui/live.js';
import { badge, empty } from '../ui/notice.js';
import { card, facts, figures } from '../ui/page.js';
import { pager } from '../ui/pager.js';
import { barChart, lineChart, maxLines } from '../ui/plots.js';
import { table } from '../ui/table.js';

const refreshMillis = 10_000;
const [pageRows, maxBars, maxCellLength] = [50, 12, 200];
const windowChoices = [500, 100, 30];

// The others may be ids, which read better as they were written.
const amounts = new Set(['count', 'distinct', 'sum', 'average', 'percentile']);

const clipped = (text) => visible(text.length > maxCellLength ? `${text.slice(0, maxCellLength)}…` : text);

/** Every digit is on the page, though the style sheet folds away the end of an average. */
function cell(value, { kind }, zone) {
  if (value === null) return h('span.faint', 'null');
  if (!isNumber(value)) return clipped(spelled(value, zone));
  const [, whole, rest] = value.rawJSON.match(/^(-?\d+)(.*)$/);
  const grouped = amounts.has(kind) ? whole.replace(/\B(?=(\d{3})+$)/g, ',') : whole;
  return kind === 'average' && /^\.\d+$/.test(rest) ? [grouped, h('span.fraction', { title: value.rawJSON }, rest)] : grouped + rest;
}

const groupName = (row, zone) => row.groups.map((value) => spelled(value, zone)).join(' · ');

/** A line for each of the groups that weigh most in the latest windows. */
function overTime(points, title, zone, choices) {
  const starts = [...new Map(points.map((p) => [p.start.at, p.start])).values()].sort(compare);
  const times = starts.slice(-choices.windows);
  const recent = points.filter((p) => p.start.at >= times[0].at).sort((a, b) => compare(a.start, b.start));
  const groups = [...Map.groupBy(recent, (p) => p.group).values()]
    .map((own) => ({ name: own[0].name, points: own, weight: own.reduce((sum, p) => sum + Math.abs(p.value), 0) }));
  const lines = groups.sort((a, b) => b.weight - a.weight).slice(0, maxLines).sort((a, b) => compare(a.name, b.name));
  return { figure: lineChart({ title, lines, times, zone, pointer: choices.pointer }), drawn: lines.length, groups: groups.length, windows: starts.length };
}

function byGroup(points) {
  const bars = points.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, maxBars).sort((a, b) => b.value - a.value);
  return { figure: barChart(bars), drawn: bars.length, groups: points.length };
}

function chart({ totals, zone, windowed }, rows, choices, choose) {
  const numeric = [...totals.keys()].filter((i) => rows.some((row) => plotted(row.totals[i]) !== null));
  if (numeric.length === 0) return null;
  const chosen = numeric.includes(choices.total) ? choices.total : numeric[0];
  const name = visible(totals[chosen].name);
  const points = rows.filter((row) => plotted(row.totals[chosen]) !== null).map((row) => ({
    start: row.start,
    end: row.end,
    group: groupKey(row),
    name: clipped(groupName(row, zone)) || name,
    value: plotted(row.totals[chosen]),
    label: () => cell(row.totals[chosen], totals[chosen], zone),
  }));
  const title = `${name} ${windowed ? 'over time' : 'by group'}`;
  const { figure, drawn, groups, windows } = windowed ? overTime(points, title, zone, choices) : byGroup(points);
  return card([title, drawn < groups && h('small', `the ${drawn} largest of ${count(groups, 'group')}`)], figure,
    windows > windowChoices.at(-1) && select(windowChoices.map((n) => [n, `Last ${n} windows`]), {
      'aria-label': 'Windows to draw',
      'data-key': 'windows',
      onchange: (event) => choose({ windows: Number(event.target.value) }),
    }, choices.windows),
    numeric.length > 1 && h('div.segments', numeric.map((i) =>
      button(visible(totals[i].name), () => choose({ total: i }), { 'aria-pressed': String(i === chosen) }))));
}

const figuresOf = ({ totals, zone }, row) => figures(totals.map((total, i) => [total.name, cell(row.totals[i], total, zone), total.kind]));

/** Each is { title, cellOf(row) }, and what cell() takes. */
function columnsOf({ groups, totals, windowed }) {
  return [
    ...groups.map((group, i) => ({ title: visible(group.name), cellOf: (row) => row.groups[i] })),
    ...windowed ? [{ title: 'Window start', cellOf: (row) => row.start }, { title: 'Window end', cellOf: (row) => row.end, style: 'faint' }] : [],
    ...totals.map(({ name, kind }, i) => ({ title: visible(name), cellOf: (row) => row.totals[i], kind, style: 'number' })),
  ];
}

/** The newest windows come first, and within one the groups in order, unless a column has been chosen. */
function sorted(rows, column, descending) {
  const byGroups = (a, b) => a.groups.reduce((order, value, i) => order || compare(value, b.groups[i]), 0);
  const byColumn = (a, b) => {
    const [x, y] = [column.cellOf(a), column.cellOf(b)];
    return descending && x !== null && y !== null ? compare(y, x) : compare(x, y);
  };
  return rows.toSorted((a, b) => (column && byColumn(a, b)) || (a.start && compare(b.start, a.start)) || byGroups(a, b));
}

function rowTable(shape, rows, choices, choose) {
  const { zone } = shape;
  const columns = columnsOf(shape);
  const first = choices.pages.after() ?? 0;
  const page = sorted(rows, columns[choices.column], choices.descending).slice(first, first + pageRows);
  const drawn = columns.map((column, i) => {
    const isSorted = i === choices.column;
    const sort = () => choose({ column: i, descending: isSorted ? !choices.descending : Boolean(column.kind) }, choices.pages.reset);
    const title = h('button.sort', { type: 'button', class: isSorted && (choices.descending ? 'down' : 'up'), onclick: sort, 'aria-label': `Sort by ${column.title}` }, column.title);
    const writeTime = zone.writerFor(page.map(column.cellOf).filter((value) => value instanceof Moment));
    const draw = (value) => (value instanceof Moment ? writeTime(value) : cell(value, column, zone));
    return [title, (row) => draw(column.cellOf(row)), column.style];
  });
  const inFull = (value) => (value instanceof Moment ? `${zone.clock(value)} ${zone.offset(value)}` : visible(spelled(value, zone)));
  const open = (row) => drawer('Row', facts(columns.map((column) => [column.title, h('code', inFull(column.cellOf(row)))])));
  return [
    h('div.totals', table(drawn, page, { key: (row) => groupKey(row) + row.start?.at, open })),
    choices.pages.controls(first + pageRows < rows.length && first + pageRows),
  ];
}

function draw({ pipe, shape, rows: all, whole }, choices, choose) {
  if (all.length === 0 && whole) return h('section.card', empty('pipe', 'No totals yet', 'They appear here as the Pipe uses records.'));
  const isOneRow = !shape.windowed && shape.groups.length === 0 && all.length === 1;
  const rows = all.filter((row) => groupName(row, shape.zone).toLowerCase().includes(choices.filter.trim().toLowerCase()));
  const filter = shape.groups.length > 0 && input({
    type: 'search',
    placeholder: 'Group contains…',
    'aria-label': 'Filter the groups',
    oninput: (event) => choose({ filter: event.target.value }, choices.pages.reset),
  });
  const hasTimes = shape.windowed || [...shape.groups, ...shape.totals].some((column) => column.of?.as === 'timestamp');
  // Each part keeps its place among the children, so that the filter keeps the focus.
  return [
    h('div.slot', !whole && h('p.remark', badge('warn', 'partial'), h('span',
      `The chart, the table and the filter cover only ${number(all.length)} rows. The rest are in StateStore `, link('state_store', pipe.output_store),
      !pipe.operation.compute && pipe.output_feed && [' and Feed ', link('feed', pipe.output_feed)], '.'))),
    h('div.slot', isOneRow ? figuresOf(shape, all[0]) : chart(shape, rows, choices, choose)),
    card(['Totals', h('small', count(rows.length, 'row'), hasTimes && `, with times in ${shape.zone.name}`)],
      rows.length > 0 ? rowTable(shape, rows, choices, choose) : empty('search', 'Nothing matches', 'No group that has been read contains that.'), filter),
  ];
}

export function results(name, signal) {
  const choices = { total: null, windows: windowChoices[0], filter: '', column: null, descending: false, pointer: {}, pages: pager(() => view.redraw()) };
  const choose = (change, then = view.redraw) => {
    Object.assign(choices, change);
    then();
  };
  // The definition is read each time, as it may have been replaced.
  const load = async (own) => {
    const pipe = await describe('pipe', name, own);
    return { pipe, ...await readTotals(pipe, await describe('state_store', pipe.output_store, own), own) };
  };
  const view = live(signal, load, (totals) => draw(totals, choices, choose), refreshMillis);
  return view;
}
