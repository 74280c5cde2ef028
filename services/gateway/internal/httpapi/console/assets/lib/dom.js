// The one way in which the console makes elements. A string is only ever a text node or an
// attribute's value, so nothing that a user wrote can become markup.

const events = ['onclick', 'oninput', 'onchange', 'onsubmit', 'onkeydown', 'onclose', 'onpointerdown', 'onpointermove', 'onpointerleave'];

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function fill(element, classes, args) {
  const attributes = args[0]?.constructor === Object ? args.shift() : {};
  for (const [name, value] of Object.entries({ ...attributes, class: [...classes, attributes.class].filter(Boolean).join(' ') || null })) {
    if (events.includes(name)) element[name] = value;
    else if (name === 'style') element.style.cssText = value; // the policy forbids the attribute
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...present(args));
  return element;
}

/** Makes an element from 'tag.class.class', optional attributes, and children. Null and false are left out. */
export function h(selector, ...args) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElement(tag), classes, args);
}

/** The same for SVG. */
export function svg(selector, ...args) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, args);
}

/** Replaces an element's children. */
export const put = (parent, ...children) => parent.replaceChildren(...present(children));

/**
 * Like put, but changes only what differs, so that focus, selection and scrolling outlast a refresh.
 * An element is not reused for another data-key: a focused button must not come to mean something else.
 */
export function patch(parent, ...children) {
  const fresh = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  fresh.forEach((next, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(next);
    else if (old.nodeName !== next.nodeName || old.dataset?.key !== next.dataset?.key) old.replaceWith(next);
    else if (old instanceof Element) morph(old, next);
    else if (old.data !== next.data) old.data = next.data;
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

function morph(old, next) {
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (name === 'style') old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of events) old[name] = next[name];
  patch(old, [...next.childNodes]);
}
