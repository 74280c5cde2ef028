// What StateStores and Indexes share: a query, its rows, and the copies that serve them.

import { fitting, run } from '../lib/api.js';
import { head, sizeOf, visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { number, size } from '../lib/format.js';
import { parseVerbatim, stringify } from '../lib/json.js';
import { content, preview, shownBytes } from '../ui/content.js';
import { drawer } from '../ui/dialog.js';
import { form, submitButton } from '../ui/form.js';
import { live } from '../ui/live.js';
import { badge, empty, failure } from '../ui/notice.js';
import { card } from '../ui/page.js';
import { pager } from '../ui/pager.js';
import { table } from '../ui/table.js';

const pageRows = 50;
const [maxColumns, maxCellLength] = [12, 200];
const refreshMillis = 5000;

const openRow = (row) => drawer('Row', content('Key', row.key_base64), content('Payload', row.payload_base64));

const plainColumns = [
  ['Key', (row) => preview(row.key_base64), 'mono key'],
  ['Payload', (row) => preview(row.payload_base64), 'mono wide'],
  ['Size', (row) => size(sizeOf(row.payload_base64 ?? '')), 'number faint'],
];

function cell(row, column) {
  if (!row.cells) return h('span.faint', 'large: open it');
  const value = Object.hasOwn(row.cells, column.name) ? row.cells[column.name] : null;
  return value === null ? h('span.faint', 'null') : visible((typeof value === 'string' ? value : stringify(value)).slice(0, maxCellLength));
}

/** A store with a schema holds only JSON objects, and gets a column for each member. */
function rowTable(rows, schema) {
  if (!schema) return table(plainColumns, rows, { open: openRow });
  const columns = schema.columns.slice(0, maxColumns).map((c) => [c.name, (row) => cell(row, c), ['integer', 'decimal'].includes(c.type) ? 'mono number' : 'mono key']);
  const opened = rows.map((row) => {
    const { text, cut } = head(row.payload_base64, shownBytes);
    return { ...row, cells: !cut && parseVerbatim(text) };
  });
  return table(schema.primary_key ? columns : [plainColumns[0], ...columns], opened, { open: openRow });
}

/**
 * A form of fields, and the rows that it finds. On each submission prepare() reads the fields, and gives
 * ask(after, limit, options), which answers { rows, next, behind, served_by, warnings }. What it throws is shown in place of the rows.
 */
export function rowQuery(signal, { fields, hint, schema, prepare }) {
  const asking = () => {
    try {
      return prepare();
    } catch (refusal) {
      return () => Promise.reject(refusal);
    }
  };
  let ask = asking();
  const pages = pager(() => found.refresh());
  const found = live(signal, (own) => fitting(pageRows, own, (limit, options) => ask(pages.after(), limit, options)), (page) => card('Rows', [
    page.warnings?.map(({ message }) => failure({ message })),
    page.rows.length > 0 ? rowTable(page.rows, schema) : empty('search', 'No rows', 'Nothing matches, or nothing has been written yet.'),
    pages.controls(page.next),
  ], page.behind && badge('warn', 'behind its Feed'), h('span.faint', `from ${page.served_by}`)));
  const submit = () => {
    ask = asking();
    pages.reset();
  };
  return [form('card.query', submit, fields, submitButton('Query'), h('p.hint', hint)), found];
}

function stateOf(copy) {
  if (copy.problem) return badge('bad', 'stopped');
  if (!copy.ready) return badge('warn', 'building');
  return copy.behind ? badge('note', 'behind') : badge('good', 'current');
}

export const copies = (kind, name, signal) => live(signal, (own) => run('inspect_copies', { kind, name }, own), ({ data }) => card('Copies', table([
  ['Node', (c) => c.node],
  ['State', stateOf],
  ['Remarks', (c) => visible(c.problem ?? c.last_skipped ?? ''), 'wide wraps faint'],
  ['Generation', (c) => number(c.generation), 'number'],
  ['Sequence', (c) => number(c.sequence), 'number'],
  ['Rows', (c) => number(c.rows), 'number'],
  ['Size', (c) => size(c.bytes), 'number'],
], data)), refreshMillis);
