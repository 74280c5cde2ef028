// Parts of a page that load something.

import { h, patch } from '../lib/dom.js';
import { poll } from '../lib/poll.js';
import { failure, loading } from './notice.js';

/**
 * Makes an element that shows draw(await load(signal)), and has a refresh() to do so again, and a redraw() that loads nothing.
 * With everyMillis it refreshes itself. If a load fails, what was last drawn stays, dimmed, under the reason.
 */
export function live(signal, load, draw, everyMillis) {
  const [problem, content] = [h('div.problem'), h('div.stack', loading())];
  let latest, redraw;
  const refresh = async () => {
    latest?.abort();
    latest = new AbortController();
    const own = AbortSignal.any([signal, latest.signal]);
    try {
      const data = await load(own);
      own.throwIfAborted();
      redraw = () => patch(content, draw(data));
      redraw();
      patch(problem);
    } catch (error) {
      if (own.aborted) return;
      patch(problem, failure(error));
      if (!redraw || !everyMillis) patch(content);
    }
    content.classList.toggle('stale', problem.hasChildNodes());
  };
  // Later, so that load and draw may use what the caller has yet to define.
  queueMicrotask(() => (everyMillis ? poll(signal, everyMillis, refresh) : refresh()));
  return Object.assign(h('div.live', problem, content), { refresh, redraw: () => redraw() });
}

/** Loads something once, and then shows a view of it that may itself be live. */
export const loaded = (signal, load, draw) => live(signal, load, (data) => h('div.stack', draw(data)));
