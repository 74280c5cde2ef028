// The result of any statement, drawn from its JSON and the protocol's naming habits alone.

import { visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { duration, number, size, time } from '../lib/format.js';
import { stringify } from '../lib/json.js';
import { prettyJSON, preview, shownBytes } from '../ui/content.js';
import { drawer } from '../ui/dialog.js';
import { button } from '../ui/form.js';
import { facts } from '../ui/page.js';
import { table } from '../ui/table.js';
import { findings } from './findings.js';

const [maxRows, maxValueLength] = [200, 300];

const isRows = (value) => Array.isArray(value) && value[0]?.constructor === Object;
const isBlank = (value) => value == null || value === '' || (typeof value === 'object' && Object.keys(value).length === 0);
const label = (name) => name.replace(/_(ns|base64)$/, '').replaceAll('_', ' ');

/** A nested value on one line. Users choose some of its names, so they say nothing of the values. */
const inline = (value) => (typeof value !== 'object' ? String(value) : Object.entries(value).filter(([, v]) => !isBlank(v))
  .map(([name, v]) => (Array.isArray(value) ? inline(v) : `${name}=${typeof v === 'object' ? `(${inline(v)})` : v}`)).join(', '));

function shown(name, value) {
  if (isBlank(value)) return '';
  if (isRows(value)) return visible(stringify(value).slice(0, maxValueLength));
  if (typeof value === 'object') return visible(inline(value).slice(0, maxValueLength));
  if (name.endsWith('_base64')) return preview(value);
  if (/(^|_)(at|time)_ns$|^watermark_ns$/.test(name)) return time(value);
  if (name.endsWith('_ns')) return duration(value);
  return name.endsWith('_bytes') ? size(value) : visible(String(value));
}

function openJSON(value) {
  const text = stringify(value);
  drawer('JSON', text.length <= shownBytes ? prettyJSON(text) : [h('p.faint', `The first ${size(shownBytes)}. wwctl --json gives all.`), h('pre.content', visible(text.slice(0, shownBytes)))]);
}

function rowTable(all) {
  const rows = all.slice(0, maxRows);
  const names = new Set(rows.flatMap((row) => Object.keys(row).filter((name) => !isBlank(row[name]) && !/_id$|^storage_name$/.test(name))));
  return [
    table([...names].map((name) => [label(name), (row) => shown(name, row[name]), 'mono key']), rows, { open: openJSON }),
    all.length > maxRows && h('footer.pager', h('span', `The first ${maxRows} of ${number(all.length)} rows. Use LIMIT and AFTER for the rest.`)),
  ];
}

function body({ statement, data }) {
  if (isBlank(data)) return null;
  if (statement === 'SHOW STATUS') return findings(data);
  if (isRows(data)) return rowTable(data);
  const members = Object.entries(data);
  return [
    facts(members.filter(([, value]) => !isRows(value)).map(([name, value]) => [label(name), shown(name, value)])),
    members.filter(([, value]) => isRows(value)).map(([name, rows]) => [h('h3.part', label(name)), rowTable(rows)]),
  ];
}

export const answer = (result) => h('section.card.answer',
  h('header', h('h2', h('span.tag', result.statement), visible(result.message)), button('JSON', () => openJSON(result.data), { class: 'quiet' })), body(result));
