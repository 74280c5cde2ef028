// Calls on the public API. Names travel as JSON values or escaped parameters, and never inside WCL.

import { parse, stringify } from './json.js';

// These outlast the longest long poll, and hold the largest record.
const timeoutMillis = 45_000;
const maxAnswerBytes = 128 << 20;
// A page that is longer than this is asked for again with fewer records.
const maxPageBytes = 8 << 20;

let key = '';

export function useKey(secret) {
  key = secret;
}

/** A refusal by the Riverbed, or a failure to reach it. */
export class Failure extends Error {
  constructor({ cause, remedy, code, outcome }) {
    super(cause);
    Object.assign(this, { remedy, code, outcome });
  }
}

export const isRefusedKey = (error) => error.code === 'auth.refused';

const tooLong = 'console.too_long';

async function readText(response, maxBytes) {
  const chunks = [];
  let length = 0;
  for (const reader = response.body.getReader(); ;) {
    const { done, value } = await reader.read();
    if (done) return new Blob(chunks).text();
    chunks.push(value);
    length += value.length;
    if (length > maxBytes) {
      await reader.cancel();
      throw new Failure({ code: tooLong, cause: 'the answer is too long to show', remedy: 'ask for less, or use wwctl' });
    }
  }
}

function refusalOf(response, text) {
  if (response.headers.get('Content-Type') === 'application/json') return new Failure(parse(text));
  return new Failure({ cause: `something before the gateway answered ${response.status}`, remedy: 'check the proxy or load balancer' });
}

async function send(path, init, { signal, maxBytes = maxAnswerBytes } = {}) {
  let response, text;
  try {
    response = await fetch(`..${path}`, {
      ...init,
      cache: 'no-store',
      headers: { Authorization: `Bearer ${key}`, 'Content-Type': 'application/json' },
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMillis), signal].filter(Boolean)),
    });
    text = await readText(response, maxBytes);
  } catch (error) {
    if (error instanceof Failure || signal?.aborted) throw error;
    throw new Failure({ cause: 'the gateway does not answer', remedy: 'check that it is running, or open the console on another one', outcome: 'unknown' });
  }
  if (!response.ok) throw refusalOf(response, text);
  return parse(text);
}

export function get(path, query = {}, options = {}) {
  return send(`${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`, {}, options);
}

export const post = (path, body, options) => send(path, { method: 'POST', body: stringify(body) }, options);

/** Runs one typed command, and gives its result. */
export async function run(command, fields, signal) {
  const { results } = await post('/v1/admin/commands', { commands: [{ command, ...fields }] }, { signal });
  return results[0];
}

export const describe = async (kind, name, signal) => (await run('describe', { kind, name }, signal)).data;

/** Calls ask(limit, options) with a lower limit each time that the records prove too large to take at once. */
export async function fitting(limit, signal, ask) {
  for (; limit > 1; limit = Math.ceil(limit / 8)) {
    try {
      return { ...await ask(limit, { signal, maxBytes: maxPageBytes }), limit };
    } catch (error) {
      if (error.code !== tooLong) throw error;
    }
  }
  return { ...await ask(1, { signal }), limit: 1 };
}
