// JSON that keeps every digit. A whole number beyond 2^53 is read as a BigInt, and written as a number again.

export const parse = (text) => JSON.parse(text, (_, value, context) =>
  (typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source) ? BigInt(context.source) : value));

/** Like parse, but every number stays the text that it was written as, such as 19.90. */
export const parseVerbatim = (text) => JSON.parse(text, (_, value, context) => (typeof value === 'number' ? JSON.rawJSON(context.source) : value));

export const stringify = (value) => JSON.stringify(value, (_, v) => (typeof v === 'bigint' ? JSON.rawJSON(String(v)) : v));

export function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
