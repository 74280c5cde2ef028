// Keys and payloads, which may be any bytes and up to 64 MiB long.

export function decode(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

export const encode = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));

export const sizeOf = (base64) => (base64.length / 4) * 3 - base64.slice(-2).replace(/[^=]/g, '').length;

/**
 * Decodes about the first so many bytes, as { bytes, size, cut, text }.
 * The text is null unless they are UTF-8 without a NUL.
 */
export function head(base64, maxBytes) {
  const bytes = decode((base64 ?? '').slice(0, Math.ceil(maxBytes / 3) * 4));
  const size = sizeOf(base64 ?? '');
  const cut = bytes.length < size;
  try {
    // As a stream, a character that the cut has halved is no error.
    return { bytes, size, cut, text: bytes.includes(0) ? null : new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: cut }) };
  } catch {
    return { bytes, size, cut, text: null };
  }
}

/** Spells out the characters that would hide, or reorder the text around them. */
export function visible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\ufeff]/gu, (c) => (c === '\r' ? '\\r' : `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`));
}

export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');

export function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = bytes.subarray(at, at + 16);
    const letters = Array.from(row, (byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '.')).join('');
    lines.push(`${at.toString(16).padStart(6, '0')}  ${hex(row).padEnd(47)}  ${letters}`);
  }
  return lines.join('\n');
}
