// Charts of totals: lines over time, and bars. They take floats to draw, and write only the labels that they are given.

import { h, patch, svg } from '../lib/dom.js';
import { roundEndings } from '../lib/moments.js';

/** How many lines have a colour of their own. */
export const maxLines = 8;

const [width, height] = [1000, 100];
// Of the width, labels of times lie at least so far apart. With few enough times, each value has a dot.
const [minTickGap, maxDotted] = [0.17, 45];

const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const percent = (share) => `${(100 * share).toFixed(2)}%`;

/** Round values, from the highest down, that take in zero and all the others. */
function levelsFor(values) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (most - least || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => n >= rough);
  const [first, last] = [Math.floor(least / step), Math.max(Math.ceil(most / step), Number(least === most))];
  return Array.from({ length: last - first + 1 }, (_, i) => (last - i) * step);
}

/** Labels the roundest of the times, as { share, text }. */
function ticksFor(times, shareOf, zone) {
  const all = times.map((time) => ({ share: shareOf(time), text: zone.clock(time) }));
  const spread = (ticks) => ticks.reduce((kept, tick) => (kept.at(-1)?.share > tick.share - minTickGap ? kept : [...kept, tick]), []);
  const ticks = roundEndings.map((ending) => spread(all.filter(({ text }) => text.endsWith(ending)))).find((round) => round.length >= 3) ?? spread(all);
  const ending = [' 00:00:00', ':00'].find((round) => ticks.every(({ text }) => text.endsWith(round))) ?? '';
  return ticks.map(({ share, text }) => ({ share, text: text.slice(0, text.length - ending.length) }));
}

/** A line breaks where a window is missing. */
function runsOf(points) {
  const runs = [];
  points.forEach((p, i) => (i > 0 && p.start.at <= points[i - 1].end.at ? runs.at(-1).push(p) : runs.push([p])));
  return runs;
}

/**
 * Each line is { name, points }, and each point { start, end, value, label }, in order of time. times has every start.
 * The legend gives the labels at the time under the pointer, or else at the last. pointer.at outlasts a redrawing.
 */
export function lineChart({ title, lines, times, zone, pointer }) {
  const levels = levelsFor(lines.flatMap((line) => line.points.map((p) => p.value)));
  const [first, span] = [times[0].at, times.at(-1).at - times[0].at];
  const shareOf = (time) => (span > 0 ? (time.at - first) / span : 0.5);
  const y = (value) => ((height * (levels[0] - value)) / (levels[0] - levels.at(-1))).toFixed(2);
  const place = (p) => `${(width * shareOf(p.start)).toFixed(1)} ${y(p.value)}`;
  const dots = (points) => points.map((p) => `M${place(p)}h0`).join('');
  const writeTime = zone.writerFor(times);

  const strokes = lines.map(({ points }, i) => {
    const runs = runsOf(points);
    return svg('g', { class: `series-${i}` },
      svg('path.line', { d: runs.map((run) => `M${run.map(place).join('L')}`).join('') }),
      svg('path.line.dots', { d: dots(times.length <= maxDotted ? points : runs.filter((run) => run.length === 1).flat()) }));
  });
  const shownTime = () => times.find((time) => time.at === pointer.at) ?? times.at(-1);
  const pointsAt = (time) => lines.map((line) => line.points.filter((p) => p.start.at === time.at));
  const marks = (time) => [
    svg('path.rule', { d: `M${width * shareOf(time)} 0V${height}` }),
    pointsAt(time).map((points, i) => svg('path.line.latest', { class: `series-${i}`, d: dots(points) })),
  ];
  const legend = (time) => [
    h('h3', writeTime(time)),
    h('ul', pointsAt(time).map(([point], i) =>
      h('li', { class: `series-${i}` }, h('span', { title: lines[i].name }, lines[i].name), point ? h('b', point.label()) : h('span.faint', '–')))),
  ];
  const point = ({ type, currentTarget: plot, clientX }) => {
    const box = plot.getBoundingClientRect();
    const distance = (time) => Math.abs(box.left + box.width * shareOf(time) - clientX);
    pointer.at = type === 'pointerleave' ? null : times.reduce((a, b) => (distance(b) < distance(a) ? b : a)).at;
    patch(plot.querySelector('.marks'), marks(shownTime()));
    patch(plot.parentNode.querySelector('.readout'), legend(shownTime()));
  };

  return h('div.lines',
    h('div.plot', { onpointerdown: point, onpointermove: point, onpointerleave: point },
      svg('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': title },
        svg('path.grid', { d: levels.map((level) => `M0 ${y(level)}H${width}`).join('') }), strokes, svg('g.marks', marks(shownTime()))),
      h('div.scale', levels.map((level) => h('span', short.format(level)))),
      ticksFor(times, shareOf, zone).map(({ share, text }) => h('span.tick', { style: `left: ${percent(share)}` }, text))),
    h('div.readout', legend(shownTime())));
}

/** Each bar is { name, value, label }. One below zero points left. */
export function barChart(bars) {
  const values = bars.map((bar) => bar.value);
  const least = Math.min(0, ...values);
  const range = Math.max(0, ...values) - least || 1;
  const extent = (value) => `margin-left: ${percent((Math.min(value, 0) - least) / range)}; width: ${percent(Math.abs(value) / range)}`;
  return h('div.bars', bars.map(({ name, value, label }) =>
    [h('span', { title: name }, name), h('div', h('i', { class: value < 0 && 'series-1', style: extent(value) })), h('b', label())]));
}
