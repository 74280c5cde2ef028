import { svg } from '../lib/dom.js';

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

// Strokes on a grid of 24.
const strokes = {
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  feed: 'M3 7q2.2-3 4.5 0t4.5 0 4.5 0 4.5 0M3 12.5q2.2-3 4.5 0t4.5 0 4.5 0 4.5 0M3 18q2.2-3 4.5 0t4.5 0 4.5 0 4.5 0',
  reader: 'M7 3h10a1 1 0 0 1 1 1v17l-6-4-6 4V4a1 1 0 0 1 1-1z',
  subscription: `${circle(5, 12, 2.5)}${circle(19, 5, 2.5)}${circle(19, 19, 2.5)}M7.3 10.9l9.4-4.8M7.3 13.1l9.4 4.8`,
  state_store: 'M4 6a8 3 0 1 0 16 0A8 3 0 1 0 4 6v12a8 3 0 0 0 16 0V6M4 12a8 3 0 0 0 16 0',
  index: `M4 6h16M4 12h6M4 18h5${circle(16, 15, 3.5)}M18.5 17.5L21 20`,
  pipe: 'M3 6h6a3 3 0 0 1 3 3v6a3 3 0 0 0 3 3h6M18 15l3 3-3 3',
  domain: 'M3 7a2 2 0 0 1 2-2h4l2 3h8a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z',
  prompt: 'M4 7l5 5-5 5M12 18h8',
  node: 'M4 4h16v7H4zM4 13h16v7H4zM8 7.5h.01M8 16.5h.01',
  search: `${circle(11, 11, 7)}M16 16l5 5`,
  good: `${circle(12, 12, 9)}M8 12.5l3 3 5-6.5`,
  warn: 'M12 4l9.5 16h-19zM12 10v4.5M12 17.3h.01',
  bad: `${circle(12, 12, 9)}M9 9l6 6M15 9l-6 6`,
  note: `${circle(12, 12, 9)}M12 11v5M12 8h.01`,
  pause: 'M9 5v14M15 5v14',
  play: 'M7 5l12 7-12 7z',
  close: 'M6 6l12 12M18 6L6 18',
  theme: 'M20 14.5A8.5 8.5 0 0 1 9.5 4a8.5 8.5 0 1 0 10.5 10.5z',
  leave: 'M10 4H5v16h5M15 8l4 4-4 4M19 12H9',
};

export const icon = (name) => svg('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: strokes[name] }));
