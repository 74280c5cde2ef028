// The rows of a window without COMPUTE, whose bytes the protocol fixes. docs/totals.md gives them.

import { decode, head, hex } from './bytes.js';
import { parseVerbatim } from './json.js';
import { Moment } from './moments.js';

const late = -1n;
const [lengthBytes, paneBytes, amountAt] = [4, 8, 40];
const decimals = 18;

const utf8 = (bytes) => new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const exactly = (digits) => (digits == null ? null : JSON.rawJSON(String(digits)));

/** A group is a tag, and then its value. */
function groupOf(bytes) {
  const data = bytes.subarray(1);
  switch (bytes[0]) {
    case 0: return data[0] === 1;
    case 1: return exactly(viewOf(data).getBigInt64(0));
    case 2: return utf8(data);
    case 3: return head(btoa(String.fromCharCode(...data)), data.length).text ?? `bytes ${hex(data)}`;
    case 5: return exactly(utf8(data));
    case 6: return Moment.parse(utf8(data));
    default: return null;
  }
}

/** Writes a count of units of 10⁻¹⁸ as a decimal. */
function decimal(units) {
  const digits = String(units < 0n ? -units : units).padStart(decimals + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`.replace(/\.?0*$/, '');
}

/** As in an emitted result, it is the float that is nearest to the exact quotient. */
function average(sum, count) {
  const guardDigits = 60;
  const [whole, fraction = ''] = sum.split('.');
  const quotient = (BigInt(whole + fraction) * 10n ** BigInt(guardDigits)) / count;
  const nearest = Number(`${quotient}e-${fraction.length + guardDigits}`);
  return Number.isFinite(nearest) ? nearest : BigInt(whole) / count;
}

function totalsOf(payload, kind) {
  const word = (n) => (payload.length >= 8 * n + 8 ? viewOf(payload).getBigUint64(8 * n, true) : 0n);
  const [count, low, high, fraction, nulls] = [0, 1, 2, 3, 4].map(word);
  if (kind === 'count') return [count];
  if (nulls === count) return [null, count];
  const units = BigInt.asIntN(128, (high << 64n) | low) * 10n ** BigInt(decimals) + fraction;
  const amount = utf8(payload.subarray(amountAt)) || decimal(units);
  return [kind === 'average' ? average(amount, count - nulls) : amount, count];
}

const rowOf = (o, group, start, end, totals) =>
  ({ groups: o.key ? [groupOf(group)] : [], start: Moment.ofNanos(start), end: Moment.ofNanos(end), totals: totals.map(exactly) });

/** Reads a row of the store of an operation. One that counts late records is no window, and gives null. */
export function storedPane(o, stored) {
  const key = decode(stored.key_base64);
  const pane = viewOf(key).getBigInt64(key.length - paneBytes);
  if (pane === late) return null;
  const start = (pane < 0n ? pane - late : pane) * BigInt(o.slide_ns ?? o.window_ns);
  const totals = totalsOf(decode(stored.payload_base64), o.aggregation.aggregation);
  return rowOf(o, key.subarray(lengthBytes, -paneBytes), start, start + BigInt(o.window_ns), totals);
}

/** Reads a record that the operation emitted. */
export function emittedPane(o, record) {
  const result = parseVerbatim(utf8(decode(record.payload_base64)));
  const [kind, count] = [o.aggregation.aggregation, result.count.rawJSON];
  return rowOf(o, decode(record.key_base64), result.pane_start_ns, result.pane_end_ns, kind === 'count' ? [count] : [result[kind], count]);
}

/** A key that is below those of all the panes of a row's group, and above those of the groups before. */
export const belowPanes = (stored) => ({ key_base64: btoa(atob(stored.key_base64).slice(0, -paneBytes)) });
