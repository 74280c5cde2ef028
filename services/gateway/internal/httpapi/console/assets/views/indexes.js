import { describe, post } from '../lib/api.js';
import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { field, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { leading, valueHint, valueOf } from '../lib/values.js';
import { dropButton } from '../ui/dialog.js';
import { input, labelled } from '../ui/form.js';
import { listing } from '../ui/listing.js';
import { loaded } from '../ui/live.js';
import { badge } from '../ui/notice.js';
import { headingOf } from '../ui/page.js';
import { copies, rowQuery } from './rows.js';

export const indexes = ({ signal }) => listing(signal, {
  kind: 'indexes',
  title: 'Indexes',
  subtitle: 'The latest record of each key of a Feed, ordered by its fields',
  columns: [
    ['Name', (i) => link('index', i.name)],
    ['Fields', (i) => [i.fields.map((f) => h('span.tag', visible(field(f)))), i.unique && badge('note', 'unique')], 'wide'],
    ['State', (i) => (i.stage.building ? badge('warn', 'building') : badge('good', 'active'))],
    ['Created (UTC)', (i) => time(i.created_at_ns), 'number faint'],
  ],
  none: ['index', 'No Indexes yet', 'Create one at the WCL prompt:', 'CREATE INDEX shop.orders.bycity ON shop.orders\n  FIELDS JSON city, JSON total'],
});

function explore({ name, fields }, signal) {
  const [inputs, from, to] = [fields.map(() => input()), input(), input()];
  const match = () => {
    const values = leading(inputs.map((i) => i.value)).map((text, i) => valueOf(text, fields[i]));
    const bound = (text) => (text ? { value: valueOf(text, fields[values.length]) } : null);
    if (from.value || to.value) return { mode: from.value && to.value ? 'range' : 'open_range', leading: values, lower: bound(from.value), upper: bound(to.value) };
    return values.length === fields.length ? { mode: 'exact', values } : { mode: 'prefix', leading: values };
  };
  return [
    rowQuery(signal, {
      fields: [fields.map((f, i) => labelled(`${visible(field(f))} is`, inputs[i])), labelled('Next field from', from), labelled('To', to)],
      hint: `Fill in fields from the left. A range applies to the first that is empty. ${valueHint}`,
      prepare() {
        const query = { index: name, ...match() };
        return (after, limit, options) => post('/v1/indexes/query', { ...query, after: after ?? '', limit }, options);
      },
    }),
    copies('index', name, signal),
  ];
}

export const index = ({ name, signal }) => [
  headingOf('index', name, dropButton('index', name, 'Its rows will be deleted, and those whose records have expired cannot be built again.')),
  loaded(signal, (own) => describe('index', name, own), (row) => explore(row, signal)),
];
