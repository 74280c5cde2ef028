// Things shown over the page. The browser keeps the focus inside, and closes them on Escape.

import { run } from '../lib/api.js';
import { h, put } from '../lib/dom.js';
import { address, nouns } from '../lib/links.js';
import { button, form } from './form.js';
import { icon } from './icons.js';
import { failure } from './notice.js';

function open(kind, title, ...content) {
  const dialog = h('dialog', { class: kind, 'aria-label': title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function drawer(title, ...content) {
  const close = button(icon('close'), () => dialog.close(), { class: 'quiet', 'aria-label': 'Close' });
  const dialog = open('drawer', title, h('header', h('h2', title), close), h('div.stack', content));
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close(); // only the backdrop is not covered by a child
  };
}

/** Asks before action() runs, and reports whether it did. A failure is shown in place. Cancel has the focus. */
export function confirm({ title, verb, action }, ...content) {
  const problem = h('div.problem');
  const go = h('button.button.danger.solid', { type: 'submit' }, verb);
  const submit = async () => {
    go.disabled = true;
    try {
      await action();
      dialog.close('done');
    } catch (error) {
      put(problem, failure(error));
      go.disabled = false;
    }
  };
  const cancel = button('Cancel', () => dialog.close(), { autofocus: true });
  const dialog = open('ask', title, form('stack', submit, h('h2', title), content, problem, h('div.actions', cancel, go)));
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'done')));
}

/** A button that drops a resource, after saying what would be lost. */
export function dropButton(kind, name, loss) {
  return button('Drop', async () => {
    const question = { title: `Drop ${nouns[kind]} ${name}?`, verb: 'Drop', action: () => run('drop', { kind, name }) };
    if (await confirm(question, h('p', `${loss} This cannot be undone.`))) location.hash = address(kind);
  }, { class: 'danger' });
}
