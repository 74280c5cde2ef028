// Light or dark: the system's, until the user chooses.

const slot = 'whitewater.theme';
const root = document.documentElement;

export function restoreTheme() {
  root.dataset.theme = localStorage.getItem(slot) ?? '';
}

export function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem(slot, dark ? 'light' : 'dark');
  restoreTheme();
}
