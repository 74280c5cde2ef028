// Finding records. The Riverbed filters by key, metadata and time; the browser looks inside payloads.

import { fitting, get } from '../lib/api.js';
import { encode } from '../lib/bytes.js';
import { h, put } from '../lib/dom.js';
import { count, nanosOf } from '../lib/format.js';
import { button, form, input, labelled, submitButton, timeInput } from '../ui/form.js';
import { live } from '../ui/live.js';
import { empty } from '../ui/notice.js';
import { fetchPage } from './browse.js';
import { clip, recordTable } from './record.js';

// One step of a search ends at so many matches, or after so many calls.
const [stepMatches, stepCalls] = [50, 10];
const scanRecords = 1000;

/** The next stretch of the Feed, as { records, scanned, next }. next is null at the end. */
async function stretch(feed, filters, after, signal) {
  if (Object.values(filters).some((value) => value != null)) {
    const found = await fitting(stepMatches, signal, (limit, options) => get('/v1/feeds/records/search', { feed, ...filters, after, limit }, options));
    return { ...found, next: found.exhausted ? null : found.next_after };
  }
  const { records, next_cursor: next } = await fetchPage({ feed, after }, scanRecords, signal);
  return { records, scanned: records.length, next: records.length > 0 ? next : null };
}

function results(feed, filters, text, signal) {
  const needle = atob(encode(text)); // both sides as bytes, so a binary payload can match too
  let place = { after: null, scanned: 0 };

  const step = async (own) => {
    let { after, scanned } = place;
    const matches = [];
    for (let calls = 0; calls === 0 || (after && calls < stepCalls && matches.length < stepMatches); calls++) {
      const part = await stretch(feed, filters, after, own);
      matches.push(...part.records.filter((r) => !needle || atob(r.payload_base64 ?? '').includes(needle)).map(clip));
      [after, scanned] = [part.next, scanned + part.scanned];
    }
    return { matches, after, scanned };
  };
  const list = live(signal, step, ({ matches, after, scanned }) => h('section.card',
    matches.length > 0 ? recordTable(matches) : empty('search', after ? 'No match so far' : 'No match', after ? 'There is more of the Feed to search.' : 'The search reached the end of the Feed.'),
    h('footer.pager', h('span', `${count(matches.length, 'match', 'matches')} here, with ${count(scanned, 'record')} searched${after ? '' : ' to the end'}`),
      after && button('Search further', () => {
        place = { after, scanned };
        list.refresh();
      }))));
  return list;
}

export function search({ name }, signal) {
  const [key, text, metadataName, metadataValue, from, to] = [input({ autofocus: true }), input(), input(), input(), timeInput(), timeInput()];
  const found = h('div', h('section.card', empty('search', 'Search this Feed', 'Fill in any of the fields. The search runs from the oldest record.')));
  let running;
  const submit = () => {
    running?.abort();
    running = new AbortController();
    const filters = {
      key_base64: key.value ? encode(key.value) : null,
      metadata_key: metadataName.value || null,
      metadata_value_base64: metadataValue.value ? encode(metadataValue.value) : null,
      from_event_time_ns: nanosOf(from.value),
      to_event_time_ns: nanosOf(to.value),
    };
    put(found, results(name, filters, text.value, AbortSignal.any([signal, running.signal])));
  };
  return [form('card.query', submit,
    labelled('Key is', key), labelled('Payload contains', text), labelled('Has metadata', metadataName), labelled('With the value', metadataValue),
    labelled('Event time from (UTC)', from), labelled('To (UTC)', to), submitButton('Search')), found];
}
