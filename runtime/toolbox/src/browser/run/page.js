// Everything that the tool itself runs in a page. The first argument names an operation, and the
// rest are its data. `outline.js` is sent with it.

const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const wellFormed = (text) => text?.toWellFormed?.() ?? text;

function isVisible(element) {
  return element.getClientRects().length > 0 && getComputedStyle(element).visibility === "visible";
}

// The innermost elements with exactly this text, or else those that contain it.
function byText(text) {
  const wanted = squeeze(text);
  const labelled = [...document.querySelectorAll("body *:not(script, style, noscript)")].map((element) => {
    const isButton = element.matches("input[type=submit], input[type=button], input[type=reset]");
    return [element, squeeze(isButton ? element.value : element.textContent)];
  });
  const innermost = (fits) =>
    labelled
      .filter(([element, label]) => fits(label) && isVisible(element))
      .map(([element]) => element)
      .filter((element, at, all) => !element.contains(all[at + 1] ?? null));
  const exact = innermost((label) => label === wanted);
  return exact.length ? exact : innermost((label) => label.includes(wanted));
}

function all([type, selector]) {
  if (type === "css" && selector.startsWith("@")) return byReference(selector.trim());
  if (type === "css") return [...document.querySelectorAll(selector)];
  if (type === "text") return byText(selector);
  const found = document.evaluate(selector, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  return Array.from({ length: found.snapshotLength }, (_, at) => found.snapshotItem(at));
}

const page = () => document.scrollingElement ?? document.documentElement;

// Kept on the document, so that a new page starts afresh.
const STATE = Symbol.for("tooldef");

const LOGIN = Symbol.for("tooldef login");

const operations = {
  outline,

  find(locator, visible) {
    const elements = all(locator).filter((node) => node.nodeType === Node.ELEMENT_NODE);
    return elements.find((element) => !visible || isVisible(element)) ?? null;
  },

  // Stops once it has `limit` characters, but cuts no value, which could halve a secret.
  extract(locator, what, attribute, multiple, limit) {
    const values = [];
    for (const node of all(locator).slice(0, multiple ? undefined : 1)) {
      let value;
      if (what === "attribute") value = node.getAttribute?.(attribute) ?? null;
      else if (what === "html") value = node.outerHTML ?? node.textContent;
      else value = (node.innerText ?? node.textContent).trim();
      values.push(wellFormed(value));
      if ((limit -= (value?.length ?? 0) + 1) < 0) break;
    }
    return values;
  },

  hasFailed: () => /^(chrome-error:|about:(net|cert)error)/.test(document.documentURI),

  status: () => performance.getEntriesByType("navigation")[0]?.responseStatus || null,

  reveal: (element) => void element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" }),

  isDisabled: (element) => element.matches(":disabled"),

  // What sort of field it is, or why it cannot be typed into. A label stands for its field.
  field(element) {
    const field = element.control ?? element;
    let sort = field.isContentEditable ? "editable" : "other";
    if (field.matches("input, textarea")) sort = field.matches(":disabled") || field.readOnly ? "locked" : field.type;
    return { element: field, sort };
  },

  content: (field) => ({
    value: wellFormed(field.isContentEditable ? field.innerText : field.value),
    focused: field.getRootNode().activeElement === field,
  }),

  // The value as such a field would hold it, or null if it would refuse it.
  asDate(type, value) {
    const probe = Object.assign(document.createElement("input"), { type });
    probe.value = value.trim();
    return probe.value || (value ? null : "");
  },

  // Through the prototype, since React takes what goes through its own setter for no change.
  set(field, value) {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, value);
    for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  },

  // Why the browser has not sent the form of this button or field. It focuses the field at fault.
  objection(element, clicked) {
    const control = element.closest("button, input");
    if (!control?.form || control.form.noValidate || control.formNoValidate) return null;
    if (clicked && !/submit|image/.test(control.type)) return null;
    const field = element.getRootNode().activeElement;
    if (field?.form !== control.form || !field.validationMessage) return null;
    // A form that was sent and then reset is invalid again, but not for anything that the user did.
    if (!field.matches(":user-invalid")) return null;
    return wellFormed(`${nameOf(field)}: ${field.validationMessage}`);
  },

  // The forms that ask for a password, each by its fields. With `mark`, a later page counts as new.
  login(mark) {
    document[LOGIN] ||= mark;
    const fields = (field) => [...(field.form?.elements ?? [field])].filter(isVisible);
    const names = (field) => fields(field).map((field) => `${field.name}#${field.id}`).join();
    return {
      forms: [...document.querySelectorAll("input[type=password]")].filter(isVisible).map(names),
      isNew: !document[LOGIN],
      status: operations.status(),
      text: wellFormed(document.body?.innerText ?? ""),
    };
  },

  focus(element, toEnd) {
    element.focus();
    if (toEnd && element.isContentEditable) getSelection().collapse(element, element.childNodes.length);
    else if (toEnd && element.selectionStart != null) element.selectionStart = element.value.length;
    return element.getRootNode().activeElement === element;
  },

  blur: (element) => element.blur(),

  option(select, by, wanted) {
    const options = [...(select.options ?? [])];
    const withText = options.find((option) => squeeze(option.text) === squeeze(wanted));
    const withValue = options.find((option) => option.value === wanted);
    const option = { index: options[Number(wanted)], text: withText, value: withValue ?? withText }[by];
    return { option: option ?? null, offered: select.options ? options.slice(0, 30).map((o) => o.text) : null };
  },

  // Where the scrolled thing is now, after starting to move it if `direction` is given.
  scroll(element, direction, amount, smooth) {
    const target = element ?? page();
    const step = amount ?? (element ? element.clientHeight : innerHeight);
    const here = target.scrollTop;
    const top = { up: here - step, down: here + step, top: 0, bottom: target.scrollHeight }[direction];
    const behavior = smooth ? "smooth" : "instant";
    if (direction === "into_view") target.scrollIntoView({ block: "center", behavior });
    else if (direction) target.scrollTo({ top, behavior });
    return [target.scrollTop, target.getBoundingClientRect().top];
  },

  size: () => [page().scrollWidth, page().scrollHeight, devicePixelRatio],

  submitButton(field) {
    const buttons = [...(field.form?.elements ?? [])];
    return buttons.find((button) => button.type === "submit" && isVisible(button)) ?? null;
  },

  // Firefox alone heeds the argument, and goes past its cache.
  reload() {
    document[STATE] = { reloading: true };
    location.reload(true);
  },

  hasReloaded: () => !document[STATE]?.reloading && document.readyState === "complete",

  // Shows the message and listens, unless it does already. Tells whether a signal has come.
  listen({ message, button, keys, event, storageKey }) {
    const state = (document[STATE] ??= {});
    if (!state.stop) {
      state.stop = new AbortController();
      const on = (target, name, heard) =>
        target.addEventListener(name, (event) => (state.heard ||= heard(event)), {
          capture: true,
          signal: state.stop.signal,
        });
      const isDown = (event, key) => event.key?.toLowerCase() === key.toLowerCase() || event.getModifierState(key);
      if (keys) on(window, "keydown", (event) => keys.every((key) => isDown(event, key)));
      if (event) on(window, event, () => true);
      const banner = (state.banner = document.createElement("div"));
      banner.id = "tooldef-banner";
      banner.style.cssText = `position: fixed; z-index: 2147483647; right: 8px; bottom: 8px; max-width: 24em;
        padding: 8px 12px; background: #222; color: #fff; font: 14px sans-serif`;
      banner.textContent = `${message} `;
      if (button) {
        const control = banner.appendChild(document.createElement("button"));
        control.textContent = "Continue";
        on(control, "click", () => true);
      }
      document.documentElement.append(banner);
    }
    return Boolean(state.heard) || (storageKey != null && localStorage.getItem(storageKey) !== null);
  },

  stopListening() {
    document[STATE]?.stop?.abort();
    document[STATE]?.banner?.remove();
    delete document[STATE];
  },
};

return operations[arguments[0]](...arguments[1]) ?? null;
