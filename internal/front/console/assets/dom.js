// Every element is made here, and a string only ever becomes a text node or an attribute's value.

// These would hide or reorder the text around them.
const invisible = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spelled = (text) => text.replace(invisible, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

// fill replaces an element's children. It flattens lists, and skips what is null, false or empty.
export function fill(element, ...children) {
  const shown = children.flat(3).filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : spelled(String(child)))));
  return element;
}

function build(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

// h makes an element, as in h("a.quiet", {href: "#/"}, "Home").
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

// svg is h for pictures.
export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

export const field = (label, control, hint) => h("label.field", null, h("span", null, label), control, hint && h("small", null, hint));
export const codeInput = (attributes) => h("input.code", { autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
export const button = (label, onclick, kind = "plain") => h(`button.${kind}`, { type: "button", onclick }, label);
export const heading = (title, ...rest) => h("div.heading", null, h("h1", { tabindex: -1 }, title), rest);
export const empty = (text) => h("p.empty", null, text);
export const note = (text) => h("p.note", null, text);
export const pill = (tone, ...text) => h(`span.pill.${tone}`, null, text);
export const dot = (tone, label) => h(`span.dot.${tone}`, { role: "img", "aria-label": label, title: label });
export const facts = (pairs) => h("dl.facts", null, pairs.filter(([, value]) => value).map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))));

// problem says what went wrong. A request that its page abandoned is no problem.
export function problem(error) {
  if (error.name === "AbortError") return null;
  return h("p.problem", { role: "alert" }, error.forbidden && h("strong", null, "You lack the right to do this. "), error.message.replace(/^permission denied: /, ""));
}

// route returns the address of a page.
export function route(page, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#/${page}${query && "?" + query}`;
}

// remember keeps a page's inputs in its address, for reloads and the Back button.
export const remember = (page, parameters) => history.replaceState(null, "", route(page, parameters));

// eachFrame returns a function that has draw called soon, once however often it is asked.
export function eachFrame(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

// confirm asks a question. Cancel has the focus, so a second Enter agrees to nothing.
export function confirm(title, body, action, kind = "primary") {
  return new Promise((resolve) => {
    const cancel = button("Cancel", () => dialog.close());
    const dialog = h("dialog", { "aria-labelledby": "question" }, h("h2", { id: "question" }, title), body,
      h("div.actions", null, cancel, button(action, () => dialog.close("yes"), kind)));
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
    document.body.append(dialog);
    dialog.showModal();
    cancel.focus();
  });
}
