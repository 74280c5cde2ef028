// Typed values for queries, from what a person types.

import { encode } from './bytes.js';

export const valueHint = "A value is read as its field's type. Put 'quotes' around one to mean only text, as for the word null.";

/** A record's key and metadata are bytes, unless the field says otherwise. For anything else the text says what is meant, as in WCL. */
export function valueOf(text, field) {
  if (field && field.kind !== 'projection' && !field.as) return { kind: 'bytes', value_base64: encode(text) };
  if (/^null$/i.test(text)) return { kind: 'null' };
  return /^'.*'$/s.test(text) ? { kind: 'text', value: text.slice(1, -1) } : { kind: 'untyped', value: text };
}

/** The JSON of a primary key's column. What does not fit its type is sent as text, for the store to refuse. */
export function columnValue(text, column) {
  if (column.type === 'any') return /^(null|'.*')$/is.test(text) ? valueOf(text).value ?? null : valueOf(text);
  if (column.type === 'integer' && /^-?\d+$/.test(text)) return BigInt(text);
  if (column.type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  return text;
}

/** The texts before the first empty one. None may follow it. */
export function leading(texts) {
  const filled = texts.slice(0, texts.findLastIndex(Boolean) + 1);
  if (filled.includes('')) throw new Error('A field is empty, and a later one is not. Fill them in from the left.');
  return filled;
}
