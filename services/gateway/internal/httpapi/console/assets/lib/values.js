// Typed values for queries, from what a person types.

import { encode } from './bytes.js';

export const valueHint = "Whole numbers, true, false and null are taken as such. Put 'quotes' around one to mean text.";

/** A record's key and metadata are bytes. For anything else the text says what is meant, as in WCL. */
export function valueOf(text, field) {
  if (field && field.kind !== 'projection') return { kind: 'bytes', value_base64: encode(text) };
  if (/^-?\d+$/.test(text)) return { kind: 'i64', value: BigInt(text) };
  if (/^(true|false)$/i.test(text)) return { kind: 'bool', value: text.toLowerCase() === 'true' };
  if (/^null$/i.test(text)) return { kind: 'null' };
  return { kind: 'text', value: text.replace(/^'(.*)'$/s, '$1') };
}

/** The JSON of a primary key's column. What does not fit its type is sent as text, for the store to refuse. */
export function columnValue(text, column) {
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
