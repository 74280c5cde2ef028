// Going through pages that each say only where the next begins.

import { h } from '../lib/dom.js';
import { button } from './form.js';

/** after() is where the present page begins, or null on the first. */
export function pager(turned) {
  const starts = [];
  const turn = (change) => () => {
    change();
    turned();
  };
  return {
    after: () => starts.at(-1) ?? null,
    reset: turn(() => starts.splice(0)),
    controls(next) {
      const page = starts.length; // so that a second click, before the page has come, goes nowhere new
      return (next || page > 0) && h('footer.pager', h('span', `Page ${page + 1}`),
        button('Previous', turn(() => starts.splice(page - 1)), { disabled: page === 0 }),
        button('Next', turn(() => starts.splice(page, Infinity, next)), { disabled: !next }));
    },
  };
}
