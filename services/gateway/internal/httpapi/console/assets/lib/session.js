// Who is signed in. The key lives in this tab's sessionStorage, and in no cookie or address.

import { Failure, get, isRefusedKey, run, useKey } from './api.js';

const slot = 'whitewater.key';
// As wwctl does, the console tries the public key of `whitewater dev` on loopback.
const developmentKey = 'whitewater-local-development-admin-key';
const onLoopback = ['localhost', '127.0.0.1', '[::1]'].includes(location.hostname);

/** seesAll says that the key may read everything, and so may ask for the status. */
export const session = { seesAll: false };

/** Throws if the Riverbed does not know the key. */
export async function begin(key) {
  if (!/^[\x20-\x7e]+$/.test(key)) throw new Failure({ cause: 'that is not an API key', remedy: 'paste it again, with nothing around it' });
  useKey(key);
  try {
    await get('/v1/admin/status'); // which answers even while control has no leader
    session.seesAll = true;
  } catch (error) {
    if (!isRefusedKey(error)) throw error;
    await run('show', { kind: 'feeds', limit: 1 });
  }
  sessionStorage.setItem(slot, key);
}

/** Signs in without asking, if it can. */
export async function resume() {
  const kept = sessionStorage.getItem(slot);
  const key = kept ?? (onLoopback ? developmentKey : '');
  try {
    if (key) await begin(key);
    return key !== '';
  } catch (error) {
    if (kept === null && isRefusedKey(error)) return false;
    throw error;
  }
}

/** Reloads, so that nothing which the key has seen stays in memory. */
export function end() {
  sessionStorage.setItem(slot, '');
  location.reload();
}
