import { visible } from '../lib/bytes.js';
import { duration, size, time } from '../lib/format.js';
import { link } from '../lib/links.js';
import { listing } from '../ui/listing.js';
import { badge } from '../ui/notice.js';

export function keeps({ effective_history_policy: policy }) {
  const limits = [policy.expire_after_ns && duration(policy.expire_after_ns), policy.max_retained_bytes && size(policy.max_retained_bytes)];
  return limits.filter(Boolean).join(', at most ') || 'everything';
}

export const stateOf = (feed) => (feed.sealed ? badge('plain', 'sealed') : badge('good', 'open'));

export const feeds = ({ signal }) => listing(signal, {
  kind: 'feeds',
  title: 'Feeds',
  subtitle: 'Ordered, replicated sequences of keyed records',
  columns: [
    ['Name', (f) => link('feed', f.name)],
    ['Comment', (f) => visible(f.comment ?? ''), 'wide faint'],
    ['Keeps', keeps],
    ['State', stateOf],
    ['Created (UTC)', (f) => time(f.created_at_ns), 'number faint'],
  ],
  none: ['feed', 'No Feeds yet', 'Or none that this key may read. Make one at the WCL prompt:', 'CREATE DOMAIN shop;\nCREATE FEED shop.orders'],
});
