import { h } from '../lib/dom.js';

/**
 * Each column is [title, cell(row), class]. key(row) says which row is which across refreshes.
 * With open, a click or Enter on a row calls open(row).
 */
export function table(columns, rows, { key, open } = {}) {
  const attributes = (row) => ({
    'data-key': key?.(row),
    ...open && {
      class: 'opens',
      tabindex: 0,
      onclick: () => getSelection().isCollapsed ? open(row) : undefined,
      onkeydown: (event) => {
        const neighbour = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
        if (event.key !== 'Enter' && !neighbour) return;
        event.preventDefault();
        if (neighbour) neighbour.focus();
        else open(row);
      },
    },
  });
  return h('div.scroll', h('table',
    h('thead', h('tr', columns.map(([title, , kind]) => h('th', { class: kind, scope: 'col' }, title)))),
    h('tbody', rows.map((row) => h('tr', attributes(row), columns.map(([, cell, kind]) => h('td', { class: kind }, cell(row))))))));
}
