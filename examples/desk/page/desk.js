// The desk's page. It reads the UI message stream by hand, so that it needs no build; with one, use the AI SDK's `useChat`.
// Whatever a model or a tool wrote reaches the document only as a text node.

/** @typedef {{$ref?: string, type?: string | string[], enum?: string[], maxLength?: number}} Field */
/** @typedef {{properties?: Record<string, Field>, required?: string[], $defs?: Record<string, Field>}} Form */
/** @typedef {{form: Form | null, inputs: Record<string, unknown>}} Descriptor */
/** @typedef {{id: string, requestReason: string, descriptor: Descriptor, approved?: boolean, reason?: string}} Approval */
/**
 * @typedef {object} Part
 * @property {string} type
 * @property {string} [text]
 * @property {string} [state]
 * @property {string} [toolCallId]
 * @property {boolean} [providerExecuted]
 * @property {string} [rawInput]
 * @property {unknown} [input]
 * @property {unknown} [output]
 * @property {boolean} [preliminary]
 * @property {string} [errorText]
 * @property {Approval} [approval]
 * @property {string} [url]
 * @property {{tooldef: {filename: string | null}}} [providerMetadata]
 */
/** @typedef {{id: string, role: string, parts: Part[], metadata?: {stop: string}}} Message */
/** @typedef {import("ai").UIMessageChunk<Message["metadata"]>} Chunk */

const log = find("log", HTMLElement);
const problem = find("problem", HTMLElement);
const prompt = find("prompt", HTMLInputElement);
const user = find("user", HTMLSelectElement);

/** @type {Message[]} */
let messages = [];
let busy = false;
/** What the page is waiting for in the open chat, to give up when another is opened. */
let waiting = new AbortController();

// The server

/** @param {string} path @param {object} [body] */
async function request(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${user.value}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: waiting.signal,
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function chatId() {
  const id = localStorage.getItem(`chat:${user.value}`) ?? crypto.randomUUID();
  localStorage.setItem(`chat:${user.value}`, id);
  return id;
}

/** Shows the chat as the server has it, until any run in it has ended. */
async function load() {
  const { signal } = waiting;
  for (;;) {
    messages = await (await request(`/api/chat/${chatId()}`)).json();
    render();
    if (messages.at(-1)?.metadata?.stop !== "running") return;
    await new Promise((resolve) => setTimeout(resolve, 500));
    signal.throwIfAborted();
  }
}

/** Posts the last message, which is the user's or has their answers in it, and reads the run. */
async function send() {
  const response = await request("/api/chat", { id: chatId(), messages: messages.slice(-1) });
  // A new message closes whatever the one before it still asked.
  for (const part of messages.at(-1)?.role === "user" ? (messages.at(-2)?.parts ?? []) : []) {
    if (part.state === "approval-requested") part.state = "output-denied";
  }
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
    const events = (rest + read.value).split("\n\n");
    rest = events.pop() ?? "";
    for (const event of events) {
      if (event.startsWith("data: {")) apply(JSON.parse(event.slice("data: ".length)));
    }
    render();
  }
}

/** Runs the one tool that is the page's own, for as long as the agent calls it. */
async function runOwnTools() {
  for (;;) {
    const parts = messages.at(-1)?.parts ?? [];
    const calls = parts.filter((part) => part.state === "input-available" && part.providerExecuted === false);
    if (calls.length === 0) return;
    for (const call of calls) Object.assign(call, { state: "output-available", output: new Date().toString() });
    await send();
  }
}

/** Does one thing with the server at a time. If it fails, the server knows best where the chat stands. @param {() => Promise<void>} work */
async function attempt(work) {
  const { signal } = waiting;
  busy = true;
  problem.textContent = "";
  render();
  try {
    await work();
    await runOwnTools();
  } catch (error) {
    if (signal.aborted) return;
    problem.textContent = `That did not work: ${error instanceof Error ? error.message : error}`;
    await load().catch(() => takeBackAnswers());
  }
  busy = false;
  render();
}

/** With the server out of reach, what was answered is asked again. */
function takeBackAnswers() {
  for (const part of messages.at(-1)?.parts ?? []) {
    if (part.state === "approval-responded") part.state = "approval-requested";
  }
}

/** @param {Chunk} chunk */
function apply(chunk) {
  if (chunk.type === "start" && messages.at(-1)?.id !== chunk.messageId) {
    messages.push({ id: chunk.messageId ?? "", role: "assistant", parts: [] });
  }
  const message = /** @type {Message} */ (messages.at(-1));
  const { parts } = message;
  const call = "toolCallId" in chunk ? parts.findLast((part) => part.toolCallId === chunk.toolCallId) : parts.at(-1);
  /** @param {Partial<Part>} change */
  const update = (change) => Object.assign(call ?? {}, change);
  switch (chunk.type) {
    case "start-step":
      return parts.push({ type: "step-start" });
    case "reset-step":
      return parts.splice(parts.findLastIndex((part) => part.type === "step-start") + 1);
    case "text-start":
    case "reasoning-start":
      return parts.push({ type: chunk.type.replace("-start", ""), text: "" });
    case "text-delta":
    case "reasoning-delta":
      return update({ text: call?.text + chunk.delta });
    case "tool-input-start":
      return parts.push({ type: `tool-${chunk.toolName}`, toolCallId: chunk.toolCallId, state: "input-streaming" });
    case "tool-input-delta":
      return update({ rawInput: (call?.rawInput ?? "") + chunk.inputTextDelta });
    case "tool-input-available":
      return update({ state: "input-available", input: chunk.input, providerExecuted: chunk.providerExecuted });
    case "tool-approval-request": {
      const descriptor = /** @type {Descriptor} */ (chunk.approvalDescriptor);
      const approval = { id: chunk.approvalId, requestReason: chunk.reason ?? "", descriptor };
      return update({ state: "approval-requested", approval });
    }
    case "tool-output-available":
      return update({ state: "output-available", output: chunk.output, preliminary: chunk.preliminary });
    case "tool-output-error":
      return update({ state: "output-error", errorText: chunk.errorText, preliminary: false });
    case "tool-output-denied":
      return update({ state: "output-denied" });
    case "file":
      return parts.push(/** @type {Part} */ (chunk));
    case "message-metadata":
      return Object.assign(message, { metadata: chunk.messageMetadata });
    case "error":
      throw new Error(chunk.errorText);
  }
}

// The document

/** @type {Record<string, string>} */
const STATES = {
  "approval-requested": "Waiting for you",
  "output-available": "Done",
  "output-error": "Failed",
  "output-denied": "Declined",
};
/** A form that is being filled in must outlive a redraw. @type {WeakMap<Approval, HTMLFormElement>} */
const forms = new WeakMap();

function render() {
  log.replaceChildren(...messages.map(showMessage));
  log.ariaBusy = String(busy);
  for (const button of document.querySelectorAll("button")) button.disabled = busy && button.id !== "new";
  log.scrollTop = log.scrollHeight;
}

/** @param {Message} message */
function showMessage({ role, parts, metadata }) {
  const stop = metadata?.stop ?? "answered";
  const isUsual = ["answered", "paused", "running"].includes(stop);
  const notice = isUsual ? "" : element("p", "stopped", `The run stopped: ${stop.replaceAll("_", " ")}.`);
  return element("article", role, ...parts.map(showPart), notice);
}

/** @param {Part} part */
function showPart(part) {
  if (part.text) return element("p", part.type, part.text);
  if (part.url?.startsWith("data:")) {
    const download = part.providerMetadata?.tooldef.filename ?? "file";
    return element("p", "", Object.assign(element("a", "", `Download ${download}`), { href: part.url, download }));
  }
  // A job's result is shown with the call that began it.
  if (!part.toolCallId || part.type === "tool-wait_for_job") return "";
  const isRunning = part.preliminary || (isRecord(part.output) && part.output.status === "running");
  const state = part.state ?? "";
  const input = part.input === undefined ? (part.rawInput ?? "") : JSON.stringify(part.input);
  const title = element(
    "div",
    "title",
    element("strong", "", part.type.slice("tool-".length)),
    element("code", "", input === "{}" ? "" : input),
    element("span", "state", (!isRunning && STATES[state]) || "Working…"),
  );
  const card = element("section", `call ${state}`, title);
  if (state === "approval-requested" && part.approval) card.append(showQuestion(part, part.approval));
  if (state === "output-error") card.append(element("p", "", part.errorText ?? ""));
  if (state === "output-available" && (part.preliminary || !isRunning)) card.append(showValue(part.output));
  return card;
}

/** A list of records is a table, a count of rows is a bar, and any other record is its fields. @param {unknown} value */
function showValue(value) {
  if (Array.isArray(value) && value.length > 0 && value.every(isRecord)) {
    const keys = Object.keys(value[0]);
    const rows = value.map((row) => element("tr", "", ...keys.map((key) => element("td", "", text(row[key])))));
    return element("table", "", element("tr", "", ...keys.map((key) => element("th", "", key))), ...rows);
  }
  if (!isRecord(value)) return element("p", "", text(value));
  if (typeof value.rows === "number" && typeof value.total === "number") {
    const bar = Object.assign(element("progress", ""), { max: value.total, value: value.rows });
    return element("div", "", bar, element("p", "", `${value.rows} of ${value.total} rows`));
  }
  const fields = Object.entries(value).map(([key, field]) => [element("dt", "", key), element("dd", "", text(field))]);
  return element("dl", "", ...fields.flat());
}

/** An approval, or a question whose answer goes back as the reason. @param {Part} part @param {Approval} approval */
function showQuestion(part, approval) {
  const known = forms.get(approval);
  if (known) return known;
  const { form: schema, inputs } = approval.descriptor;
  const fields = Object.entries(schema?.properties ?? {}).map(([name, field]) => ({
    name,
    control: control(
      schema?.$defs?.[field.$ref?.split("/").at(-1) ?? ""] ?? field,
      schema?.required?.includes(name) ?? false,
    ),
  }));
  const decline = Object.assign(element("button", "", "Decline"), { type: "button" });
  const form = element(
    "form",
    "",
    element("p", "question", approval.requestReason),
    schema ? "" : showValue(Object.assign({}, ...Object.values(inputs))),
    ...fields.map(({ name, control }) => element("label", "", element("span", "", name), control)),
    element("div", "actions", element("button", "primary", schema ? "Continue" : "Approve"), decline),
  );
  /** @param {boolean} approved @param {string} [reason] */
  const answer = (approved, reason) => {
    part.state = "approval-responded";
    Object.assign(approval, { approved, reason });
    attempt(send);
  };
  decline.onclick = () => answer(false);
  form.onsubmit = (event) => {
    event.preventDefault();
    const values = fields.map(({ name, control }) => [
      name,
      control instanceof HTMLInputElement && control.type === "checkbox" ? control.checked : control.value || undefined,
    ]);
    answer(true, schema ? JSON.stringify(Object.fromEntries(values)) : undefined);
  };
  forms.set(approval, form);
  return form;
}

/** @param {Field} field @param {boolean} required */
function control(field, required) {
  if (field.enum) return element("select", "", ...field.enum.map((choice) => element("option", "", choice)));
  if (field.type === "boolean") return Object.assign(element("input", ""), { type: "checkbox" });
  return Object.assign(element("input", ""), { required }, field.maxLength ? { maxLength: field.maxLength } : {});
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @template {HTMLElement} T @param {string} id @param {new () => T} type */
function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`The page has no #${id}.`);
  return found;
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {unknown} value */
function text(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

// The user

function openChat() {
  waiting.abort();
  waiting = new AbortController();
  messages = [];
  localStorage.setItem("user", user.value);
  attempt(load);
}

user.value = localStorage.getItem("user") ?? user.value;
user.onchange = openChat;
find("new", HTMLButtonElement).onclick = () => {
  localStorage.removeItem(`chat:${user.value}`);
  openChat();
};
find("composer", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  messages.push({ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text: prompt.value }] });
  prompt.value = "";
  attempt(send);
};
openChat();
