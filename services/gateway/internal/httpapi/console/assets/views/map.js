// The map of nodes and replicas: a column for each node, and a line for each set of nodes that share ranges.

import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { count, size } from '../lib/format.js';
import { meter } from '../ui/chart.js';
import { icon } from '../ui/icons.js';
import { card } from '../ui/page.js';
import { tones } from './findings.js';

const services = ['control', 'storage', 'index', 'pipes', 'gateway'];
const stateTones = { up: 'good', leader: 'good', 'catching up': 'warn', draining: 'note', full: 'bad', stuck: 'bad', down: 'bad' };

function node(n) {
  const states = services.filter((service) => n[service]);
  const troubled = states.some((service) => stateTones[n[service]] === 'bad');
  return h('div.node', { class: troubled && 'troubled' },
    h('h3', icon('node'), visible(n.node), n.failure_domain && h('span.tag', visible(n.failure_domain))),
    h('ul', states.map((service) => h('li', { class: stateTones[n[service]] }, h('i'), service, n[service] !== 'up' && h('em', n[service])))),
    n.disk_bytes && meter(1 - Number(n.free_bytes ?? 0) / Number(n.disk_bytes), n.storage === 'full' && 'bad'),
    n.storage && h('small', count(n.replicas, 'replica'), n.disk_bytes && ` · ${size(n.stored_bytes ?? 0)} stored · ${size(n.free_bytes ?? 0)} free`));
}

function replicaSet(set, nodes) {
  const holds = nodes.map((n) => set.nodes.includes(n.node));
  const [first, last] = [holds.indexOf(true), holds.lastIndexOf(true)];
  const replica = (n) => {
    const owner = n.node === set.nodes[0];
    const label = `${owner ? 'Preferred owner' : 'Replica'} on ${n.node}: ${n.storage}`;
    return h('i.replica', { class: `${stateTones[n.storage]} ${owner ? 'owner' : ''}`, role: 'img', title: label, 'aria-label': label });
  };
  return [
    h('div.ranges', { class: tones[set.condition] }, count(set.ranges, 'range')),
    nodes.map((n, i) => h('div.cell', { class: [i > first && i <= last && 'left', i >= first && i < last && 'right'].filter(Boolean).join(' ') }, holds[i] && replica(n))),
  ];
}

export function map({ nodes, replica_sets: sets }) {
  const legend = h('div.legend', h('i.replica.good.owner'), 'preferred owner', h('i.replica.good'), 'replica');
  return card('Nodes and replicas',
    h('div.scroll', h('div.map', { style: `--nodes: ${nodes.length}` }, h('div'), nodes.map(node), sets.map((set) => replicaSet(set, nodes)))), legend);
}
