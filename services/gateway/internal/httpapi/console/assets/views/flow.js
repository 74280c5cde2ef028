// Pipes drawn with what they read and write.

import { h, svg } from '../lib/dom.js';
import { layOut } from '../lib/graph.js';
import { hasPage, link, nouns } from '../lib/links.js';
import { icon } from '../ui/icons.js';

// In pixels. A Pipe's box fills its place, and the others are centred in theirs.
const [boxWidth, boxHeight, columnGap, rowGap] = [184, 84, 56, 16];
// A wide flow shrinks this far to fit the page, less its margins, and then scrolls.
const [minZoom, margins] = [0.75, 108];

function graphOf(pipes) {
  const [nodes, edges] = [new Map(), []];
  const node = (kind, name) => {
    const key = `${kind} ${name}`;
    if (!nodes.has(key)) nodes.set(key, { key, kind, name });
    return nodes.get(key);
  };
  for (const pipe of pipes) {
    const source = node(pipe.source.kind, pipe.source.name);
    const self = Object.assign(node('pipe', pipe.name), { pipe });
    const edge = (from, to, label) => edges.push({ from, to, label, state: pipe.state });
    edge(source, self);
    if (pipe.output_feed) edge(self, node('feed', pipe.output_feed));
    if (pipe.quarantine_feed) edge(self, node('feed', pipe.quarantine_feed), 'misses');
    if (pipe.lookup_store) edge(node('state_store', pipe.lookup_store), self, 'lookup');
    if (pipe.join_feed) edge(node('feed', pipe.join_feed), self, 'join');
    if (pipe.operation.operation === 'window') edge(self, node('state_store', pipe.output_store));
    if (pipe.rejects_feed) edge(self, node('feed', pipe.rejects_feed), 'rejects');
  }
  return { nodes: [...nodes.values()], edges };
}

/** Each Pipe needs its source, as { kind, name }. drawPipe(pipe) gives what is in its box. */
export function flow(pipes, drawPipe) {
  const { nodes, edges } = graphOf(pipes);
  const places = layOut(nodes, edges);
  const x = (node) => places.get(node).column * (boxWidth + columnGap);
  const y = (node) => places.get(node).row * (boxHeight + rowGap);

  const arrow = ({ from, to, label, state }) => {
    const [x1, y1, x2, y2] = [x(from) + boxWidth, y(from) + boxHeight / 2, x(to) - 2, y(to) + boxHeight / 2];
    const bend = columnGap / 2;
    return svg('g.edge', { class: state },
      svg('path.course', { d: `M${x1} ${y1}H${Math.max(x1, x2 - columnGap)}c${bend} 0 ${bend - 8} ${y2 - y1} ${x2 - Math.max(x1, x2 - columnGap) - 6} ${y2 - y1}` }),
      svg('path.tip', { d: `M${x2} ${y2}l-8 -4.5v9z` }),
      label && svg('text', { x: x2 - bend, y: (y1 + y2) / 2 - (y1 === y2 ? 8 : 0) }, label));
  };
  const box = (node) => h('div.place', { 'data-key': node.key, style: `left: ${x(node)}px; top: ${y(node)}px; width: ${boxWidth}px; height: ${boxHeight}px` },
    node.pipe
      ? h('div.box.pipe', { class: node.pipe.state }, drawPipe(node.pipe))
      : h('div.box', { title: node.name }, icon(node.kind), h('div', h('small', nouns[node.kind]), hasPage(node.kind) ? link(node.kind, node.name) : node.name)));

  const [width, height] = [Math.max(...nodes.map(x)) + boxWidth, Math.max(...nodes.map(y)) + boxHeight];
  const zoom = Math.max(minZoom, Math.min(1, (document.querySelector('main').clientWidth - margins) / width));
  return h('section.card.flow.scroll', h('div.canvas', { style: `width: ${width}px; height: ${height}px; zoom: ${zoom}` },
    svg('svg', { width, height, 'aria-hidden': 'true' }, edges.map(arrow)), nodes.map(box)));
}
