// The console's own addresses: #/section?name=…&tab=…

import { h } from './dom.js';

const paths = { feed: 'feeds', reader: 'readers', subscription: 'subscriptions', state_store: 'stores', index: 'indexes', pipe: 'pipes' };

export const nouns = { feed: 'Feed', reader: 'Reader', subscription: 'Subscription', state_store: 'StateStore', index: 'Index', pipe: 'Pipe', domain: 'Domain' };

export const hasPage = (kind) => Object.hasOwn(paths, kind);

/** The address of one resource or, without a name, of the list of its kind. */
export function address(kind, name, more = {}) {
  return name ? `#/${paths[kind]}?${new URLSearchParams({ name, ...more })}` : `#/${paths[kind]}`;
}

export const link = (kind, name) => h('a.name', { href: address(kind, name) }, name);

/** Where the user is now. */
export function place() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const query = new URLSearchParams(search);
  return { path, query, name: query.get('name') ?? '' };
}
