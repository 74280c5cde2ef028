// Doing something again and again, for as long as a view is shown.

const maxPauseMillis = 8000;

export function sleep(millis, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, millis);
    signal.addEventListener('abort', wake);
  });
}

/** Steps never overlap. A hidden tab asks nothing, and a Riverbed that is slow to answer is asked less often. */
export async function poll(signal, everyMillis, step) {
  for (let first = true; !signal.aborted; first = false) {
    const began = performance.now();
    if (first || !document.hidden) await step();
    await sleep(Math.max(everyMillis, Math.min(performance.now() - began, maxPauseMillis)), signal);
  }
}
