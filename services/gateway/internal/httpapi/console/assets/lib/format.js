// Numbers and times in words. Each takes a Number or a BigInt, and times also a decimal string.

const exact = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const number = (n) => (n == null ? '–' : exact.format(n));

export const compact = (n) => short.format(n >= 10 ? Math.round(Number(n)) : Math.round(n * 10) / 10);

export const count = (n, one, many = `${one}s`) => `${number(n)} ${Number(n) === 1 ? one : many}`;

export function size(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  const power = Math.max(0, Math.floor(Math.log2(Number(bytes) || 1) / 10));
  const scaled = Number(bytes) / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${units[power]}`;
}

const units = [['d', 86400e9], ['h', 3600e9], ['min', 60e9], ['s', 1e9], ['ms', 1e6], ['ns', 1]];

/** A measured time, roughly. */
export function age(nanos) {
  const [unit, length] = units.find(([, l]) => nanos >= 2 * l && l >= 1e9) ?? ['s', 1e9];
  return nanos < 1e9 ? '< 1 s' : `${Math.round(Number(nanos) / length)} ${unit}`;
}

/** A time that someone set, exactly. */
export function duration(nanos) {
  const [unit, length] = units.find(([, l]) => BigInt(nanos) % BigInt(l) === 0n);
  return `${BigInt(nanos) / BigInt(length)} ${unit}`;
}

/** A moment in UTC, as wwctl shows it, with so many digits after the second. */
export function time(nanos, digits = 0) {
  const fraction = ((BigInt(nanos) % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n;
  const whole = new Date(Number((BigInt(nanos) - fraction) / 1_000_000n)).toISOString().slice(0, 19).replace('T', ' ');
  return digits ? `${whole}.${String(fraction).padStart(9, '0').slice(0, digits)}` : whole;
}

/** Reads the value of a datetime-local input as UTC. */
export const nanosOf = (text) => (text ? String(BigInt(Date.parse(`${text}Z`)) * 1_000_000n) : null);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** What a store, an Index or a Pipe takes from a record, as WCL writes it. */
export const field = (f) => ({ key: 'KEY', metadata: `METADATA ${f.name}`, projection: `JSON ${f.field}` })[f.kind] + (f.as ? ` AS ${f.as.toUpperCase()}` : '');
