// A list of one kind of resource. It holds one page at a time, however many there are.

import { run } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { input } from './form.js';
import { live } from './live.js';
import { empty } from './notice.js';
import { heading } from './page.js';
import { pager } from './pager.js';
import { table } from './table.js';

const pageRows = 50;
const refreshMillis = 3000;

/** SHOW goes on after a name, so this is text that sorts just before every name with the prefix. */
const justBefore = (prefix) => prefix && `${prefix.slice(0, -1)}${String.fromCharCode(prefix.charCodeAt(prefix.length - 1) - 1)}~`;

/** none is what empty() takes. above(rows, refresh) draws something before the table. */
export function listing(signal, { kind, title, subtitle, columns, none, complete, above }) {
  const pages = pager(() => list.refresh());
  const filter = input({ type: 'search', placeholder: 'Name starts with…', 'aria-label': `Filter ${title} by name`, maxlength: 512, oninput: pages.reset });

  const load = async (own) => {
    const prefix = filter.value.trim().toLowerCase();
    const { data, next } = await run('show', { kind, limit: pageRows, after: pages.after() ?? justBefore(prefix) }, own);
    const rows = data.filter((row) => row.name.startsWith(prefix));
    await complete?.(rows, own);
    return { rows, prefix, next: rows.length === data.length && next };
  };
  const draw = ({ rows, prefix, next }) => {
    const nothing = prefix || pages.after() ? empty('search', 'Nothing matches', 'No further name that this key may see starts like that.') : empty(...none);
    return [
      rows.length > 0 && above?.(rows, list.refresh),
      h('section.card', rows.length > 0 ? table(columns, rows, { key: (row) => row.name }) : nothing, pages.controls(next)),
    ];
  };
  const list = live(signal, load, draw, refreshMillis);
  return [heading(title, subtitle, filter), list];
}
