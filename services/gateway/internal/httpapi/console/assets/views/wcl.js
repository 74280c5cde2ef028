// The WCL prompt. It sends what was typed, and nothing else ever becomes WCL.

import { post } from '../lib/api.js';
import { visible } from '../lib/bytes.js';
import { h, put } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { weighty } from '../lib/script.js';
import { confirm } from '../ui/dialog.js';
import { button, form, submitButton } from '../ui/form.js';
import { empty, failure, loading } from '../ui/notice.js';
import { heading } from '../ui/page.js';
import { answer } from './answer.js';

const [maxHistory, maxResults, maxQuoted] = [100, 20, 10];
const examples = ['SHOW FEEDS LIMIT 20', 'SHOW SUBSCRIPTIONS', 'SHOW GRANTS', 'SHOW STATUS'];

// These outlast a visit to another page, and no more.
const history = [];
let draft = '';

/** crypto.randomUUID is missing on plain HTTP. */
const newID = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('')
  .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

function mayRun(script) {
  const statements = weighty(script);
  return statements.length === 0 || confirm({ title: `Run ${count(statements.length, 'statement')} that may not be undone?`, verb: 'Run', action() {} },
    h('pre.content', visible(statements.slice(0, maxQuoted).join(';\n')), statements.length > maxQuoted && '\n…'));
}

export function prompt() {
  const output = h('div.stack', { 'aria-live': 'polite' }, h('section.card', empty('prompt', 'Results appear here', 'Type a statement, or start from an example.')));
  const go = submitButton('Run');

  // Under one request id, a statement that has run is not run again.
  const send = async (request) => {
    go.disabled = true;
    put(output, loading());
    try {
      const { results } = await post('/v1/admin/wcl', request);
      put(output, results.length > maxResults && h('p.remark', `All ${results.length} statements ran. These are the last ${maxResults}.`), results.slice(-maxResults).map(answer));
    } catch (error) {
      put(output, failure(error), error.outcome === 'unknown' && h('p.remark', 'It may have run. Sending it again is safe.', button('Send again', () => send(request))));
    }
    go.disabled = false;
  };

  let recalled = history.length;
  const submit = async () => {
    const script = editor.value;
    if (go.disabled || !script.trim() || !await mayRun(script)) return;
    if (history.at(-1) !== script) history.push(script);
    history.splice(0, history.length - maxHistory);
    recalled = history.length - 1;
    await send({ script, request_id: newID() });
  };
  const type = (text) => {
    editor.value = draft = text;
    editor.focus();
  };
  const onkeydown = (event) => {
    const step = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) submit();
    else if (step && history[recalled + step]) type(history[recalled += step]);
    else return;
    event.preventDefault();
  };
  const editor = h('textarea', {
    rows: 5, autofocus: true, spellcheck: 'false', autocapitalize: 'off', 'aria-label': 'WCL statements', placeholder: 'CREATE DOMAIN shop; CREATE FEED shop.orders',
    onkeydown, oninput: () => { draft = editor.value; },
  }, draft);

  return [
    heading('WCL', 'Run statements under your key'),
    form('card.prompt', submit, editor, h('footer', examples.map((text) => button(text, () => type(text), { class: 'quiet mono' })),
      h('span.keys', h('kbd', 'Alt ↑'), 'earlier', h('kbd', 'Ctrl Enter'), 'runs'), go)),
    output,
  ];
}
