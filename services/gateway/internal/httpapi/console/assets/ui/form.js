import { h } from '../lib/dom.js';

export const input = (attributes = {}) => h('input', { type: 'text', autocomplete: 'off', spellcheck: 'false', ...attributes });

export const timeInput = (attributes = {}) => input({ type: 'datetime-local', step: 1, min: '1678-01-01T00:00', max: '2262-01-01T00:00', ...attributes });

export const labelled = (label, control) => h('label.field', h('span', label), control);

/** Options are pairs of a value and its title. */
export const select = (options, attributes = {}, chosen = null) =>
  h('select', attributes, options.map(([value, title]) => h('option', { value, selected: value === chosen }, title)));

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(`form.${selector}`, { onsubmit }, children);
}

export const button = (title, onclick, attributes = {}) => h('button.button', { type: 'button', onclick: () => { onclick(); }, ...attributes }, title);

export const submitButton = (title) => h('button.button.primary', { type: 'submit' }, title);
