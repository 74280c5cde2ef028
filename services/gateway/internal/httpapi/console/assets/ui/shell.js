// The frame around every view.

import { h, put } from '../lib/dom.js';
import { end } from '../lib/session.js';
import { switchTheme } from '../lib/theme.js';
import { icon } from './icons.js';

export const brand = () => h('div.brand', h('img', { src: 'icon.svg', alt: '', width: 28, height: 28 }), 'Whitewater');

/** The key / goes to a view's first field. */
function focusField(event) {
  const field = document.querySelector('main :is(input, textarea)');
  if (event.key === '/' && field && !event.target.closest('input, textarea, select, dialog')) {
    event.preventDefault();
    field.focus();
  }
}

export function shell(sections) {
  const main = h('main', { tabindex: -1 });
  const links = new Map(sections.map((s) => [s, h('a', { href: `#/${s.path}` }, icon(s.icon), s.title)]));
  put(document.body, h('div.shell',
    h('aside', brand(), h('nav', { 'aria-label': 'Sections' }, [...links.values()]),
      h('footer', h('button', { onclick: switchTheme }, icon('theme'), 'Switch theme'), h('button', { onclick: end }, icon('leave'), 'Sign out'))),
    main), h('div.toasts', { role: 'status' }));
  addEventListener('keydown', focusField);
  return {
    show(section, view) {
      for (const [s, link] of links) link.ariaCurrent = s === section ? 'page' : null;
      for (const dialog of document.querySelectorAll('dialog')) dialog.close();
      put(main, view);
      scrollTo(0, 0);
      (main.querySelector('[autofocus]') ?? main).focus({ preventScroll: true });
    },
  };
}
