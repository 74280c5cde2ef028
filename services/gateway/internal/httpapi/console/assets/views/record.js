// Records in a table, and one record in full.

import { get } from '../lib/api.js';
import { sizeOf, visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { number, size, time } from '../lib/format.js';
import { content, preview, shownBytes } from '../ui/content.js';
import { drawer } from '../ui/dialog.js';
import { facts } from '../ui/page.js';
import { table } from '../ui/table.js';

const maxMetadataShown = 100;

export const lookUp = (feed, cursor) => get('/v1/feeds/records/lookup', { feed, cursor });

/** Keeps only as much of a record as is ever shown. A slice alone would hold on to the whole string. */
export function clip(record) {
  const start = (base64, bytes) => structuredClone((base64 ?? '').slice(0, Math.ceil(bytes / 3) * 4 + 4));
  const metadata = Object.entries(record.metadata_base64 ?? {});
  return {
    cursor: record.cursor,
    feed: record.source.full_feed_name,
    sequence: record.sequence,
    producer: record.producer_id,
    eventTime: record.event_time_ns,
    ingestTime: record.ingest_time_ns,
    key: start(record.key_base64, shownBytes),
    keySize: sizeOf(record.key_base64 ?? ''),
    payload: start(record.payload_base64, shownBytes),
    payloadSize: sizeOf(record.payload_base64 ?? ''),
    metadata: metadata.slice(0, maxMetadataShown).map(([name, value]) => [name.slice(0, 200), start(value, 300)]),
    metadataCount: metadata.length,
  };
}

/** about is further facts, to show first. */
export function openRecord(r, about = []) {
  const whole = (part) => async () => (await lookUp(r.feed, r.cursor))[part] ?? '';
  drawer('Record',
    facts([
      ...about,
      ['Event time', `${time(r.eventTime, 9)} UTC`],
      ['Ingest time', `${time(r.ingestTime, 9)} UTC`],
      ['Cursor', h('code', r.cursor)],
      ['Producer', h('code', r.producer)],
      ['Sequence', String(r.sequence)],
    ]),
    content('Key', r.key, { fullSize: r.keySize, whole: whole('key_base64') }),
    content('Payload', r.payload, { fullSize: r.payloadSize, whole: whole('payload_base64') }),
    r.metadataCount > 0 && h('section.value',
      h('header', h('h3', 'Metadata'), r.metadataCount > maxMetadataShown && h('span.faint', `${maxMetadataShown} of ${number(r.metadataCount)}`)),
      facts(r.metadata.map(([name, value]) => [visible(name), h('code', preview(value))]))));
}

/** Takes records that have been clipped. */
export const recordTable = (records) => table([
  ['Event time (UTC)', (r) => time(r.eventTime, 3), 'mono faint'],
  ['Key', (r) => preview(r.key), 'mono key'],
  ['Payload', (r) => preview(r.payload), 'mono wide'],
  ['Size', (r) => size(r.payloadSize), 'number faint'],
], records, { key: (r) => r.cursor, open: openRecord });
