// The records that a Pipe could not use, and why.

import { describe, fitting, post, run } from '../lib/api.js';
import { head, visible } from '../lib/bytes.js';
import { h } from '../lib/dom.js';
import { time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { preview } from '../ui/content.js';
import { confirm } from '../ui/dialog.js';
import { button } from '../ui/form.js';
import { live } from '../ui/live.js';
import { badge, empty } from '../ui/notice.js';
import { card } from '../ui/page.js';
import { pager } from '../ui/pager.js';
import { table } from '../ui/table.js';
import { clip, openRecord } from './record.js';

const refreshMillis = 5000;
const [pageRecords, maxReasonBytes] = [50, 2048];

const mark = (record, name) => visible(head(record.metadata_base64?.[`reject.${name}`], maxReasonBytes).text ?? '');

/** A record that had no room for its reason follows a note that holds it. The two make one row, unless a page ends between them. */
function rejectsOf(records) {
  const bySequence = new Map(records.map((record) => [BigInt(record.sequence), record]));
  const beside = (record, step) => bySequence.get(BigInt(record.sequence) + step);
  const isNote = (record) => record && mark(record, 'note') !== '';
  return records.filter((record) => !isNote(record) || !beside(record, 1n)).map((record) => {
    const marked = isNote(beside(record, -1n)) ? beside(record, -1n) : record;
    return { record: clip(record), isNote: isNote(record), kind: mark(marked, 'kind'), reason: mark(marked, 'reason'), cursor: mark(marked, 'cursor') };
  });
}

/** Newest first, and only those that no retry has taken. Others may write to the Feed too. */
async function readPage(pipe, through, signal) {
  const ask = (after) => fitting(pageRecords, signal, (limit, options) =>
    post('/v1/feeds/records/query', { feed: pipe.rejects_feed, reverse: true, after, through, limit }, options));
  const page = await ask(pipe.retried_through).catch((error) => {
    if (error.code !== 'cursor.expired') throw error;
    return ask(); // all that are kept came after that retry
  });
  return { rejects: rejectsOf(page.records.filter((record) => record.producer_id === pipe.pipe_id)), next: !page.done && page.next };
}

const columns = [
  ['Rejected (UTC)', (r) => time(r.record.ingestTime), 'mono faint'],
  ['Kind', (r) => r.kind && badge(r.kind === 'late' ? 'warn' : 'bad', r.kind)],
  ['Reason', (r) => r.reason || h('span.faint', 'in a note on the next page'), 'wide wraps'],
  ['Key', (r) => !r.isNote && preview(r.record.key), 'mono key'],
  ['Payload', (r) => (r.isNote ? h('span.faint', 'on the page before') : preview(r.record.payload)), 'mono key'],
];

const open = (r) => openRecord(r.record, [['Reason', r.reason], ['Source Cursor', r.cursor && h('code', r.cursor)]]);

export function rejects(name, signal) {
  const pages = pager(() => view.refresh());
  const load = async (own) => {
    const pipe = await describe('pipe', name, own);
    return { pipe, rejects: [], ...pipe.rejects_feed && await readPage(pipe, pages.after(), own) };
  };
  const retry = () => confirm({ title: `Retry the rejects of ${name}?`, verb: 'Retry', action: () => run('retry_pipe', { name }) },
    h('p', 'Each goes through the present definition once. Any that still cannot be used comes back here.')).then(pages.reset);
  const draw = ({ pipe, rejects: rows, next }) => {
    const nothing = next || pages.after() ? empty('search', 'None on this page', 'Others write to the Feed too.')
      : pipe.counts?.retryable > 0 ? empty('search', 'None is in the Feed', 'They have expired, or have yet to be written.')
        : empty('good', 'No rejects', 'A record that the Pipe cannot use appears here, with the reason.');
    return card(['Rejects', pipe.rejects_feed && h('small', 'newest first, from ', link('feed', pipe.rejects_feed))],
      [rows.length > 0 ? table(columns, rows, { key: (r) => r.record.cursor, open }) : nothing, pages.controls(next)],
      pipe.retrying ? badge('note pulse', 'retrying') : rows.length > 0 && button('Retry all', retry));
  };
  const view = live(signal, load, draw, refreshMillis);
  return view;
}
