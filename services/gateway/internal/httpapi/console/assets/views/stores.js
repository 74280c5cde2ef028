import { describe, post } from '../lib/api.js';
import { encode } from '../lib/bytes.js';
import { h, put } from '../lib/dom.js';
import { time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { columnValue, leading, valueHint, valueOf } from '../lib/values.js';
import { dropButton } from '../ui/dialog.js';
import { input, labelled, select } from '../ui/form.js';
import { listing } from '../ui/listing.js';
import { loaded } from '../ui/live.js';
import { headingOf } from '../ui/page.js';
import { copies, rowQuery } from './rows.js';

export const stores = ({ signal }) => listing(signal, {
  kind: 'state_stores',
  title: 'StateStores',
  subtitle: 'Durable maps from keys to payloads',
  columns: [
    ['Name', (s) => link('state_store', s.name)],
    ['Written by', (s) => (s.source.kind === 'feed' ? 'a Feed' : 'puts')],
    ['Named keys', (s) => (s.named_keys ?? []).map((key) => h('span.tag', key.name)), 'wide'],
    ['Created (UTC)', (s) => time(s.created_at_ns), 'number faint'],
  ],
  none: ['state_store', 'No StateStores yet', 'Define one at the WCL prompt:', 'DEFINE STATESTORE shop.stock KEYS city'],
});

// A way to find rows has fields, and a prepare() as rowQuery takes it.

function byKey({ name, schema }) {
  const columns = (schema?.primary_key ?? []).map((column) => schema.columns.find((c) => c.name === column));
  const [prefix, inputs] = [input(), columns.map(() => input())];
  return {
    fields: columns.length > 0 ? columns.map((c, i) => labelled(c.name, inputs[i])) : labelled('Key starts with', prefix),
    prepare() {
      const values = leading(inputs.map((i) => i.value)).map((text, i) => columnValue(text, columns[i]));
      const filter = values.length > 0 ? { leading: values } : { prefix_base64: encode(prefix.value) || null };
      return async (after, limit, options) => {
        const page = await post('/v1/state-stores/iterate', { store: name, ...filter, after_key_base64: after, limit }, options);
        return { ...page, next: page.next_key_base64 };
      };
    },
  };
}

function byNamedKey({ name }, key) {
  const value = input({ required: true });
  return {
    fields: labelled(`${key.name} is`, value),
    prepare() {
      const values = [valueOf(value.value, key.extractor)];
      return (after, limit, options) => post('/v1/state-stores/get-by', { store: name, named_key: key.name, values, after: after ?? '', limit }, options);
    },
  };
}

function explore(row, signal) {
  const named = row.named_keys ?? [];
  const ways = [byKey(row), ...named.map((key) => byNamedKey(row, key))];
  const fields = h('div.fields', ways[0].fields);
  const way = select(['Key', ...named.map((key) => key.name)].map((title, i) => [i, title]), { onchange: () => put(fields, ways[way.value].fields) });
  return [
    rowQuery(signal, {
      fields: [named.length > 0 && labelled('Find by', way), fields],
      hint: named.length > 0 ? `Under a named key: ${valueHint}` : 'Leave it empty for every row, in key order.',
      schema: row.schema,
      prepare: () => ways[way.value].prepare(),
    }),
    copies('state_store', row.name, signal),
  ];
}

export const store = ({ name, signal }) => [
  headingOf('state_store', name, dropButton('state_store', name, 'All of its rows will be deleted.')),
  loaded(signal, (own) => describe('state_store', name, own), (row) => explore(row, signal)),
];
