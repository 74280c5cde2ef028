// A figure with its recent history.

import { h, svg } from '../lib/dom.js';
import { age, compact } from '../lib/format.js';

// A chart spans from minSpan to maxSpan, as its history grows. A longer silence than maxGap breaks the line.
const [minSpanMillis, maxSpanMillis, maxGapMillis] = [30_000, 300_000, 15_000];
const [width, height] = [300, 100];

/** The values of the last few minutes. */
export class Series {
  points = [];

  add(value) {
    const at = Date.now();
    this.points = [...this.points.filter((p) => at - p.at <= maxSpanMillis), { at, value: Number(value) }];
  }
}

/** The least round number that is not below n. */
function ceiling(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 10)));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= n);
}

function runsOf(points) {
  const runs = [];
  points.forEach((p, i) => (i > 0 && p.at - points[i - 1].at <= maxGapMillis ? runs.at(-1).push(p) : runs.push([p])));
  return runs;
}

/** tone picks the colour. */
export function chart({ points }, { title, unit, note, tone }) {
  const now = points.at(-1);
  const span = Math.max(minSpanMillis, now ? now.at - points[0].at : 0);
  const top = ceiling(Math.max(0, ...points.map((p) => p.value)));
  const x = (p) => (width * (1 - (now.at - p.at) / span)).toFixed(1);
  const y = (p) => (height * (1 - p.value / top)).toFixed(1);
  const shapes = runsOf(points).map((run) => {
    const line = `M${run.map((p) => `${x(p)} ${y(p)}`).join('L')}h0`;
    return [svg('path.area', { d: `${line}V${height}H${x(run[0])}Z` }), svg('path.line', { d: line })];
  });
  return h('section.card.chart', { class: tone },
    h('h2', title),
    h('div.reading', h('b', now ? compact(now.value) : '–'), h('span', unit), h('small', note)),
    h('div.plot',
      svg('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': `${title} over time` },
        svg('path.grid', { d: `M0 0H${width}M0 ${height / 2}H${width}M0 ${height}H${width}` }), shapes,
        now && svg('path.line.latest', { d: `M${x(now)} ${y(now)}h0` })),
      h('div.scale', [top, top / 2, 0].map((n) => h('span', compact(n))))),
    h('div.axis', h('span', `${age(span * 1e6)} ago`), h('span', 'now')));
}

/** A bar for a share from 0 to 1. */
export const meter = (share, tone) => h('span.meter', { class: tone }, h('i', { style: `width: ${(100 * Math.min(share || 0, 1)).toFixed(1)}%` }));
