// Starts the console: signs in, and then shows the view that the address names.

import { h, put } from './lib/dom.js';
import { place } from './lib/links.js';
import { resume } from './lib/session.js';
import { restoreTheme } from './lib/theme.js';
import { empty } from './ui/notice.js';
import { shell } from './ui/shell.js';
import { feed } from './views/feed.js';
import { feeds } from './views/feeds.js';
import { index, indexes } from './views/indexes.js';
import { overview } from './views/overview.js';
import { pipe, pipes } from './views/pipes.js';
import { reader, readers } from './views/readers.js';
import { signIn } from './views/signin.js';
import { store, stores } from './views/stores.js';
import { subscription, subscriptions } from './views/subscriptions.js';
import { prompt } from './views/wcl.js';

// A view takes { name, query, signal } and returns elements. The signal ends all its work when the user leaves.
const sections = [
  { path: '', title: 'Overview', icon: 'overview', all: overview },
  { path: 'feeds', title: 'Feeds', icon: 'feed', all: feeds, one: feed },
  { path: 'readers', title: 'Readers', icon: 'reader', all: readers, one: reader },
  { path: 'subscriptions', title: 'Subscriptions', icon: 'subscription', all: subscriptions, one: subscription },
  { path: 'stores', title: 'StateStores', icon: 'state_store', all: stores, one: store },
  { path: 'indexes', title: 'Indexes', icon: 'index', all: indexes, one: index },
  { path: 'pipes', title: 'Pipes', icon: 'pipe', all: pipes, one: pipe },
  { path: 'wcl', title: 'WCL', icon: 'prompt', all: prompt },
];

const nowhere = () => empty('overview', 'There is no such page', 'Choose one from the menu.');

function run() {
  const frame = shell(sections);
  let visit;
  const show = () => {
    visit?.abort();
    visit = new AbortController();
    const { path, name, query } = place();
    const section = sections.find((s) => s.path === path);
    const view = (name ? section?.one : section?.all) ?? nowhere;
    document.title = `${name || section?.title || 'Not found'} · Whitewater`;
    frame.show(section, view({ name, query, signal: visit.signal }));
  };
  addEventListener('hashchange', show);
  show();
}

restoreTheme();
put(document.body, h('main.signin', h('p.faint', { role: 'status' }, 'Asking the Riverbed…')));
try {
  if (await resume()) run();
  else signIn(run);
} catch (error) {
  signIn(run, error);
}
