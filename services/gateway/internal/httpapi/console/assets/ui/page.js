// The parts that pages are laid out with.

import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { address, nouns } from '../lib/links.js';

export const heading = (title, subtitle, ...actions) => h('header.heading', h('div', h('h1', title), h('p', subtitle)), h('div.actions', actions));

/** The heading of one resource's page. */
export function headingOf(kind, name, ...actions) {
  const list = h('a.crumb', { href: address(kind) }, `${nouns[kind]}${kind === 'index' ? 'es' : 's'}`);
  return h('header.heading', h('div', list, h('h1', visible(name))), h('div.actions', actions));
}

export const card = (title, content, ...actions) => h('section.card', h('header', h('h2', title), h('div.actions', actions)), content);

/** Pairs of a label and a value. One without a value is left out. */
export function facts(pairs) {
  return h('dl.facts', pairs.filter(([, value]) => value != null && value !== false && value !== '').map(([label, value]) => [h('dt', label), h('dd', value)]));
}

/** Large figures in a row, from triples of a label, a value and a note. */
export const figures = (triples) => h('div.figures', triples.map(([label, value, note]) => h('div.card.figure', h('h2', label), h('b', value), h('small', note))));

/** Links between the tabs of one resource. */
export function tabs(kind, name, titles, current) {
  return h('nav.tabs', { 'aria-label': 'Tabs' }, Object.entries(titles).map(([tab, title]) =>
    h('a', { href: address(kind, name, { tab }), 'aria-current': tab === current && 'page' }, title)));
}
