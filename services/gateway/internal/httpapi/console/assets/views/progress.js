// What Readers and Subscriptions share: lag, gaps and seeking.

import { h, put } from '../lib/dom.js';
import { nanosOf, number, time } from '../lib/format.js';
import { confirm } from '../ui/dialog.js';
import { button, input, labelled, select, timeInput } from '../ui/form.js';
import { badge, failure } from '../ui/notice.js';

export const refreshMillis = 2000;

export const lagColumn = ['Lag', (row) => (row.lag == null ? h('span', { title: row.progress_error }, badge('warn', 'unknown')) : number(row.lag)), 'number'];

export const troubles = ({ gap, progress_error: unknown }) => h('div.problem',
  unknown && failure({ message: `its progress cannot be read: ${unknown}` }),
  gap && failure({ message: `records up to ${time(gap.through_ns)} UTC expired before they were acknowledged`, remedy: 'delivery goes on from the earliest that is kept' }));

export function startOf({ kind, cursor }) {
  return kind === 'timestamp' ? `${time(cursor)} UTC` : kind === 'cursor' ? h('code', cursor) : kind;
}

/** seek(start) moves it. timeName says which of a record's times it goes by. */
export function seekButton(name, timeName, seek, moved) {
  return button('Seek…', async () => {
    const [at, cursor, more] = [timeInput({ required: true }), input({ required: true }), h('div')];
    const kind = select([['beginning', 'The earliest record'], ['now', 'The end, skipping what waits'], ['timestamp', 'A time'], ['cursor', 'After a Cursor']], {
      onchange: () => put(more, { timestamp: labelled(`${timeName} (UTC)`, at), cursor: labelled('Cursor', cursor) }[kind.value]),
    });
    const action = () => seek({ kind: kind.value, cursor: { timestamp: nanosOf(at.value), cursor: cursor.value.trim() }[kind.value] });
    const warning = h('p', 'Moving back delivers records again. Moving forward skips them.');
    if (await confirm({ title: `Seek ${name}?`, verb: 'Seek', action }, warning, labelled('Move to', kind), more)) moved();
  });
}
