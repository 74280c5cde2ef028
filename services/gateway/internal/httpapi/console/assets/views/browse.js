// A Feed's records: the newest, from the start, or as they arrive.

import { fitting, post } from '../lib/api.js';
import { h, patch, put } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { sleep } from '../lib/poll.js';
import { button } from '../ui/form.js';
import { live } from '../ui/live.js';
import { badge, empty, failure, loading } from '../ui/notice.js';
import { pager } from '../ui/pager.js';
import { clip, recordTable } from './record.js';

const pageRecords = 50;
// The tail keeps so many records, waits so long for more, and rests between pages and after a failure.
const tailRecords = 100;
const [waitMillis, restMillis, retryMillis] = [20_000, 250, 2000];

export function fetchPage(request, limit, signal) {
  return fitting(limit, signal, (fewer, options) => post('/v1/readers/temporary/fetch', { ...request, limit: fewer }, options));
}

const noRecords = (feed) => empty('feed', 'No records', 'None has been written, or all have expired. Write one:',
  `wwctl write --feed ${feed} --key order-1 --payload '{"total":42}'`);

function newest(feed, signal) {
  return live(signal, (own) => fetchPage({ feed, tail: true }, pageRecords, own), ({ records, limit }) => h('section.card',
    records.length === 0 ? noRecords(feed) : recordTable(records.map(clip).reverse()),
    limit < pageRecords && h('footer.pager', h('span', `These records are large, so this is just the last ${count(limit, 'record')}.`))));
}

function oldest(feed, signal) {
  const pages = pager(() => list.refresh());
  const list = live(signal, (own) => fetchPage({ feed, after: pages.after() }, pageRecords, own), (page) => {
    const nothing = pages.after() ? empty('feed', 'That was all', 'No record follows the page before.') : noRecords(feed);
    // A page may be short because its records are large, so only an empty one shows the end.
    return h('section.card', page.records.length === 0 ? nothing : recordTable(page.records.map(clip)),
      pages.controls(page.records.length > 0 && !page.sealed && page.next_cursor));
  });
  return list;
}

function tail(feed, signal) {
  const view = h('div.stack', loading());
  let records = [];
  const draw = (note) => patch(view, h('div', note),
    h('section.card.arriving', records.length === 0 ? empty('feed', 'Waiting for records', 'They appear here as they are written.') : recordTable(records)));
  const remark = (tone, state, text) => h('p.remark', badge(tone, state), text);

  (async () => {
    // A full page means that the Feed is outrunning the reader, who then skips to its end.
    for (let after = null, skip = true; !signal.aborted;) {
      try {
        const page = await fetchPage(skip ? { feed, tail: true } : { feed, after, wait_ms: waitMillis }, tailRecords, signal);
        const outrun = !skip && page.records.length >= page.limit;
        records = [...page.records.map(clip).reverse(), ...skip ? [] : records].slice(0, tailRecords);
        if (page.sealed) return draw(remark('plain', 'sealed', 'No record will follow these.'));
        draw(remark('good pulse', 'live', outrun || (skip && after) ? 'Records come faster than they can be shown, so some are left out.' : 'Newest first.'));
        [after, skip] = [page.next_cursor, outrun];
        await sleep(restMillis, signal);
      } catch (error) {
        if (signal.aborted) break;
        draw(failure(error));
        skip ||= error.code === 'cursor.expired';
        await sleep(retryMillis, signal);
      }
    }
  })();
  return view;
}

export function browse({ name }, signal) {
  const body = h('div');
  let shown;
  const choose = (mode) => {
    shown?.abort();
    shown = new AbortController();
    for (const [m, choice] of choices) choice.ariaPressed = m === mode;
    put(body, mode(name, AbortSignal.any([signal, shown.signal])));
  };
  const choices = new Map([[newest, 'Newest'], [oldest, 'From the start'], [tail, 'Live tail']].map(([mode, title]) => [mode, button(title, () => choose(mode))]));
  choose(newest);
  return [h('div.segments', [...choices.values()]), body];
}
