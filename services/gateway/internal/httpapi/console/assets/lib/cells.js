// The values of a row of totals. Each is null, a boolean, text, a Moment, an array, or a number as JSON.rawJSON keeps it.

import { Moment } from './moments.js';

export const isNumber = (value) => JSON.isRawJSON(value);

/** The nearest float, which is good for drawing and never for showing. Null if there is none. */
export function plotted(value) {
  const nearest = isNumber(value) ? Number(value.rawJSON) : NaN;
  return Number.isFinite(nearest) ? nearest : null;
}

/** Text that could be taken for another value is in quotes, so two groups never look the same. */
export function spelled(value, zone) {
  if (value instanceof Moment) return zone.clock(value);
  if (Array.isArray(value)) return value.map((member) => spelled(member, zone)).join(', ');
  return typeof value === 'string' && !/^(null|true|false|-?(0|[1-9]\d*)(\.\d+)?|)$|^["\s]|\s$/.test(value) ? value : JSON.stringify(value);
}

const words = new Intl.Collator('en', { numeric: true });

const rank = (value) => (value === null ? 2 : isNumber(value) ? 0 : 1);

/** Numbers come first, and null last. */
export function compare(a, b) {
  if (rank(a) !== rank(b) || a === null) return rank(a) - rank(b);
  if (a instanceof Moment) return a.at - b.at;
  if (Array.isArray(a) && Array.isArray(b)) return compare(a[0] ?? null, b[0] ?? null);
  if (!isNumber(a)) return words.compare(String(a), String(b));
  // Of two that are one float, the digits tell.
  const [x, y] = [a.rawJSON, b.rawJSON];
  return x - y || Math.sign(x) * ((x > y) - (x < y));
}
