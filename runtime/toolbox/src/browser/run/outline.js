// What a page offers to act on, and the references by which steps name it.
//
// A reference is a hash of what the element is and says, and not its position. So it holds in a new
// browser on the same page, and on a page that has changed it finds the same control or none.

const ROLES = "button link checkbox radio switch tab menuitem option combobox textbox".split(" ");
const CONTROLS = `a[href], button, input:not([type=hidden]), select, textarea, summary, [onclick],
  [contenteditable]:not([contenteditable=false]), ${ROLES.map((role) => `[role=${role}]`)}`;
const SIGNPOSTS = "h1, h2, h3, iframe, [role=alert], [role=status]";
const ROWS = "tr, li, article, fieldset, [role=row], [role=listitem]";

function* walk(root) {
  for (const element of root.querySelectorAll("*")) {
    yield element;
    if (element.shadowRoot) yield* walk(element.shadowRoot);
  }
}

function isControl(element) {
  if (element.matches(CONTROLS)) return !element.matches("html, body");
  // A handler that a script has attached shows only in the cursor.
  const points = (element) => element && getComputedStyle(element).cursor === "pointer";
  const isPart = () => element.closest(`label, ${CONTROLS}`) || element.querySelector(CONTROLS);
  return points(element) && !points(element.parentElement) && !isPart();
}

// What to click in its place: sites hide a box or a file input behind its label.
function handleOf(element) {
  if (isVisible(element) || element.type === "file") return element;
  return /checkbox|radio/.test(element.type) ? [...(element.labels ?? [])].find(isVisible) : null;
}

function roleOf(element) {
  const tag = element.localName;
  if (element.matches("input:is([type=submit], [type=reset], [type=image])")) return "button";
  if (tag === "input") return element.type === "text" ? "textbox" : element.type;
  const usual = { a: "link", select: "select", textarea: "textbox", iframe: "frame" }[tag];
  if (/^h\d$/.test(tag)) return "heading";
  return element.getAttribute("role") ?? usual ?? (element.isContentEditable ? "textbox" : "button");
}

function nameOf(element) {
  const attribute = (name) => element.getAttribute(name);
  const besides = (label) => [...label.childNodes].filter((node) => !node.contains(element));
  const text = (nodes) => nodes.map((node) => node?.textContent).join(" ");
  const labelIds = attribute("aria-labelledby")?.split(" ") ?? [];
  const isField = element.matches("input, select, textarea, iframe") || element.isContentEditable;
  const names = [
    text(labelIds.map((id) => element.getRootNode().getElementById(id))),
    attribute("aria-label"),
    text([...(element.labels ?? [])].flatMap(besides)),
    isField ? roleOf(element) === "button" && element.value : element.innerText,
    element.querySelector("img[alt]")?.alt,
    ...["placeholder", "alt", "title", "name", "id"].map(attribute),
  ];
  return names.map((name) => squeeze(name || "")).find(Boolean) ?? "";
}

// FNV-1a, as five letters and digits.
function hash(text) {
  let sum = 0x811c9dc5;
  for (const character of text) sum = Math.imul(sum ^ character.codePointAt(0), 0x01000193);
  return `@${(sum >>> 0).toString(36).padStart(5, "0").slice(-5)}`;
}

function groups(items, key) {
  const found = new Map();
  for (const item of items) (found.get(item[key]) ?? found.set(item[key], []).get(item[key])).push(item);
  return [...found.values()];
}

// Controls that look alike are told apart by the text round them, and failing that by their order.
function controls() {
  const found = [];
  const links = new Set();
  let order = 0;
  for (const element of walk(document)) {
    order += 1;
    const handle = isControl(element) && handleOf(element);
    if (!handle) continue;
    const [role, name] = [roleOf(element), nameOf(element)];
    const link = `${name} ${element.href}`;
    const leadsAway = role === "link" && /^(?!#|javascript:)./.test(element.getAttribute("href") ?? "");
    if (leadsAway && links.has(link)) continue;
    links.add(link);
    found.push({ element, handle, order, role, name, plain: hash(`${role} ${name}`) });
  }
  const texts = new Map();
  const textOf = (row) => texts.get(row) ?? texts.set(row, squeeze(row.innerText).slice(0, 2000)).get(row);
  for (const alike of groups(found, "plain")) {
    const held = new Map();
    for (const { element } of alike) {
      for (let up = element; up; up = up.parentElement) held.set(up, (held.get(up) ?? 0) + 1);
    }
    for (const control of alike) {
      let row = control.element;
      while (!row.matches(ROWS) && held.get(row.parentElement) === 1 && alike.length > 1) row = row.parentElement;
      control.isAlone = alike.length === 1;
      control.context = textOf(control.isAlone ? (row.closest(ROWS) ?? row) : row);
      control.exact = hash(control.plain + control.context.slice(0, 200));
    }
  }
  for (const alike of groups(found, "exact").filter((alike) => alike.length > 1)) {
    alike.forEach((control, at) => (control.exact = hash(`${control.exact} ${at}/${alike.length}`)));
  }
  return found;
}

function byReference(reference) {
  const fits = (control) => control.exact === reference || (control.isAlone && control.plain === reference);
  return controls().filter(fits).map((control) => control.handle);
}

function stateOf(element) {
  const state = [];
  const address = element.href ?? element.src;
  const is = (name) => element.getAttribute(`aria-${name}`) === "true";
  if (element.matches("a, iframe") && /^(https?|mailto|tel):/.test(address)) {
    state.push(`-> ${address.startsWith(`${location.origin}/`) ? address.slice(location.origin.length) : address}`);
  } else if (element.localName === "select") {
    const texts = (options) => [...options].slice(0, 30).map((option) => option.text).join(" | ");
    state.push(`= ${texts(element.selectedOptions)}`, `of ${texts(element.options)}`);
  } else if (element.type === "password") {
    if (element.value) state.push("(filled)");
  } else if (element.matches("input, textarea") && !/button|checkbox|radio/.test(roleOf(element))) {
    if (element.value) state.push(`= ${element.value}`);
  }
  const flags = {
    checked: element.checked || is("checked"),
    selected: is("selected"),
    expanded: is("expanded"),
    required: element.required,
    disabled: element.matches(":disabled") || is("disabled"),
  };
  return [...state, ...Object.keys(flags).filter((flag) => flags[flag]).map((flag) => `(${flag})`)];
}

// The `most` entries that matter most, first, and how many there are. A part is cut only far past
// what is shown of it, since a cut could halve a secret.
function outline(most) {
  const entries = controls().map((control) => {
    const { element, handle, order, role, name, isAlone, context } = control;
    const where = isAlone || context === name || !context ? [] : [`in: ${context}`];
    const head = `${isAlone ? control.plain : control.exact} ${role}`;
    return { handle, order, role, head, parts: [name, ...stateOf(element), ...where] };
  });
  [...walk(document)].forEach((handle, at) => {
    if (!handle.matches(SIGNPOSTS) || !isVisible(handle)) return;
    const role = roleOf(handle);
    const parts = role === "frame" ? [nameOf(handle), ...stateOf(handle)] : [squeeze(handle.innerText)];
    if (parts.some(Boolean)) entries.push({ handle, order: at + 0.5, role, head: role, parts });
  });
  for (const entry of entries) {
    const { top, bottom } = entry.handle.getBoundingClientRect();
    const offScreen = Math.max(0, -bottom, top - innerHeight);
    entry.rank = entry.role === "alert" ? -1 : offScreen + (entry.role === "link" ? innerHeight : 0);
  }
  entries.sort((a, b) => a.rank - b.rank || a.order - b.order);
  const tidy = (part) => wellFormed(part.slice(0, 2000));
  const entry = ({ order, head, parts }) => [order, tidy(head), parts.filter(Boolean).map(tidy)];
  return [entries.slice(0, most).map(entry), entries.length];
}
