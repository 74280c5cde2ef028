// Saying that something failed, is empty, or is done.

import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { icon } from './icons.js';

const toastMillis = 6000;

/** Shows what is between backticks as code. */
export const prose = (text) => visible(text).split('`').map((part, i) => (i % 2 ? h('code', part) : part));

export function failure(error) {
  return h('div.failure', { role: 'alert' }, icon('bad'), h('div',
    h('strong', prose(capital(error.message))),
    error.remedy ? h('p', prose(capital(error.remedy))) : null),
  error.code ? h('code.code', error.code) : null);
}

export function empty(iconName, title, text, example) {
  return h('div.empty', icon(iconName), h('h3', title), h('p', text), example && h('pre', example));
}

export const loading = () => h('div.loading', { role: 'status', 'aria-label': 'Loading' }, h('i'), h('i'), h('i'));

/** A tone is good, warn, bad, note or plain. */
export const badge = (tone, text) => h('span.badge', { class: tone }, text);

function toast(content) {
  const element = h('div.toast', content);
  document.querySelector('.toasts').append(element);
  setTimeout(() => element.remove(), toastMillis);
}

/** Does something that the user asked for, says how it went, and reports whether it worked. */
export async function attempt(action, success) {
  try {
    await action();
    if (success) toast(h('div.done', icon('good'), success));
    return true;
  } catch (error) {
    if (error.name !== 'AbortError') toast(failure(error));
    return false;
  }
}
