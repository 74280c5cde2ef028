import { describe, run } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { Series, chart } from '../ui/chart.js';
import { dropButton } from '../ui/dialog.js';
import { listing } from '../ui/listing.js';
import { live } from '../ui/live.js';
import { badge } from '../ui/notice.js';
import { card, facts, headingOf } from '../ui/page.js';
import { lagColumn, refreshMillis, seekButton, startOf, troubles } from './progress.js';

const sessionOf = (r) => (r.session_active ? badge('good', 'open') : badge('plain', 'closed'));

export const readers = ({ signal }) => listing(signal, {
  kind: 'readers',
  title: 'Readers',
  subtitle: 'Durable places in a Feed, each read by one session at a time',
  columns: [['Name', (r) => link('reader', r.name)], ['Feed', (r) => link('feed', r.feed), 'wide'], ['Session', sessionOf], lagColumn],
  none: ['reader', 'No Readers yet', 'A Reader remembers how far one consumer has come.', 'wwctl consume --reader audit --feed shop.orders'],
});

export function reader({ name, signal }) {
  const lag = new Series();
  const body = live(signal, (own) => describe('reader', name, own), (r) => {
    if (r.lag != null) lag.add(r.lag);
    return [troubles(r), h('div.columns', chart(lag, { title: 'Lag', unit: 'records', tone: 'third' }), card('About', facts([
      ['Feed', link('feed', r.feed)],
      ['Session', [sessionOf(r), r.session_epoch > 0 && ` epoch ${r.session_epoch}`]],
      ['Starts at', startOf(r.start)],
      ['Acknowledged', r.acknowledged_cursor ? h('code', r.acknowledged_cursor) : 'nothing yet'],
      ['Last page', r.last_delivery && count(r.last_delivery.records, 'record')],
      ['Created', `${time(r.created_at_ns)} UTC`],
    ])))];
  }, refreshMillis);
  return [headingOf('reader', name,
    seekButton(name, 'Event time', (start) => run('seek_reader', { reader: name, start }), body.refresh),
    dropButton('reader', name, 'Its place in the Feed will be lost.')), body];
}
