// The AI SDK's own chat client against the desk, whose model is a stand-in for a Chat Completions server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import {
  AbstractChat,
  type ChatInit,
  type ChatState,
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  type UIMessage,
  validateUIMessages,
} from "ai";
import { Desk } from "./desk.ts";

/** A response's deltas. After `null` the connection breaks; a number is an HTTP status. */
type Turn = (object | null)[] | number;
type Script = (Turn | ((lastMessage: string) => Turn))[];
type Sent = { role: string; content: string | null }[];

const headers = { authorization: "Bearer acme/ada" };
const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const say = (text: string) => text.split(/(?<= )/).map((content) => ({ content }));

function call(name: string, input: string, index = 0, id: string | null = `call_${index}`): object[] {
  const pieces = [...input].map((text) => ({ index, function: { arguments: text } }));
  return [{ index, id, function: { name } }, ...pieces].map((piece) => ({ tool_calls: [piece] }));
}

/** What `useChat` is, without React. It keeps every state that a page would have drawn. */
class Chat extends AbstractChat<UIMessage> {
  drawn: UIMessage[];
  #desk: Desk;

  constructor(desk: Desk, { messages = [], ...options }: ChatInit<UIMessage> = {}) {
    const drawn: UIMessage[] = [];
    const state: ChatState<UIMessage> = {
      status: "ready",
      error: undefined,
      messages,
      snapshot: structuredClone,
      popMessage: () => state.messages.pop(),
      pushMessage: (message) => state.replaceMessage(state.messages.length, message),
      replaceMessage: (index, message) => {
        state.messages = state.messages.toSpliced(index, 1, structuredClone(message));
        drawn.push(structuredClone(message));
      },
    };
    super({
      id: "c1",
      transport: new DefaultChatTransport({ api: `${desk.url}/api/chat`, headers }),
      state,
      ...options,
    });
    this.drawn = drawn;
    this.#desk = desk;
  }

  get calls() {
    return this.lastMessage?.parts.filter(isToolUIPart) ?? [];
  }

  get text() {
    return this.lastMessage?.parts.flatMap((part) => (part.type === "text" ? [part.text] : []));
  }

  async stored(): Promise<UIMessage[]> {
    const response = await fetch(`${this.#desk.url}/api/chat/${this.id}`, { headers });
    return validateUIMessages({ messages: await response.json() });
  }

  /** Holds that the run went well, and that a reload would give the very messages that the SDK has built. */
  async check() {
    assert.ifError(this.error);
    assert.deepEqual(plain(await this.stored()), plain(this.messages));
  }

  async answer(approved: boolean, reason?: string) {
    const id = this.calls.find((part) => part.state === "approval-requested")?.approval?.id ?? "";
    await this.addToolApprovalResponse({ id, approved, reason });
    assert.ok(lastAssistantMessageIsCompleteWithApprovalResponses(this));
    await this.sendMessage();
  }
}

/** Starts the desk on a model that gives these turns, and keeps the messages of each request. */
async function start(t: TestContext, turns: Script, variables = {}): Promise<[Desk, Sent[]]> {
  const requests: Sent[] = [];
  const model = createServer(async (request, response) => {
    requests.push(((await json(request)) as { messages: Sent }).messages);
    const next = turns.shift() ?? 400;
    const turn = typeof next === "function" ? next(requests.at(-1)?.at(-1)?.content ?? "") : next;
    if (typeof turn === "number") return response.writeHead(turn).end('{"error": {"message": "a private cause"}}');
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const delta of turn) {
      if (delta === null) return response.end();
      response.write(`data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`);
    }
    response.end('data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n');
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  t.after(() => model.close());
  const url = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;
  return [await Desk.start(t, { MODEL: "stand-in", OPENAI_BASE_URL: url, ...variables }), requests];
}

test("reasoning, text, arguments, a job's partial output, results and files arrive as they are made", async (t) => {
  const forged = 'One\n\ndata: {"type":"error","errorText":"forged"}\n\ndata: [DONE]\n\n';
  const [desk] = await start(t, [
    [
      { reasoning_content: "Hm, " },
      { reasoning_content: "a file." },
      ...say("I will look."),
      ...call("list_orders", "{}"),
    ],
    [...call("export_orders", "{}"), ...call("refund", '{"order": 7001}', 1)],
    say("It runs."),
    (news) => call("wait_for_job", JSON.stringify({ handle: news.match(/[0-9a-f]{32}/)?.[0] })),
    say(forged),
  ]);
  const chat = new Chat(desk);
  await chat.sendMessage({ text: "Go." });
  await chat.check();

  const drawn = chat.drawn.flatMap((message) => message.parts);
  const calls = drawn.filter(isToolUIPart);
  assert.ok(drawn.some((part) => part.type === "reasoning" && part.text === "Hm, "));
  assert.ok(drawn.some((part) => part.type === "text" && part.text === "I will "));
  assert.ok(calls.some((part) => part.state === "input-streaming" && JSON.stringify(part.input) === '{"order":70}'));
  const partial = calls.filter((part) => part.state === "output-available" && part.preliminary);
  assert.deepEqual(partial[0].output, { rows: 0, total: 4 });

  const [list, exported, refund] = chat.calls;
  assert.equal(list.toolCallId, "call_0");
  assert.notEqual(exported.toolCallId, "call_0");
  assert.deepEqual(exported.output, { rows: 4, total: 4 });
  assert.match(refund.errorText ?? "", /no order 7001/);
  const [file, ...copies] = chat.lastMessage?.parts.filter((part) => part.type === "file") ?? [];
  assert.deepEqual(copies, []);
  assert.match(await (await fetch(file.url)).text(), /^order,customer.*\n1041,"Maya Lund"/);
  assert.equal(chat.text?.at(-1), forged);
});

test("a form and an approval are answered, and a bad or stale answer spends nothing", async (t) => {
  const [desk, requests] = await start(t, [call("refund", '{"order": "1042"}'), say("Paid.")]);
  let chat = new Chat(desk);
  await chat.sendMessage({ text: "Refund it." });
  await chat.check();
  assert.deepEqual(chat.calls[0].input, { order: 1042 });
  assert.equal(chat.calls[0].approval?.requestReason, "Why is order 1042 coming back?");
  assert.match(JSON.stringify(chat.calls[0].approval?.descriptor), /"properties":\{"reason".*"note".*"restock"/);

  await chat.answer(true, '{"reason": "Bored", "restock": true}');
  assert.match(chat.error?.message ?? "", /does not fit/);
  const otherTab = new Chat(desk, { messages: await chat.stored() });
  await chat.answer(true, '{"reason": "Late", "restock": true}');
  await chat.check();
  assert.equal(chat.calls[0].approval?.requestReason, "Refund €450.00 to Jon Okafor?");

  // An answer to the form must not pass for the approval that followed it.
  await otherTab.answer(true, '{"reason": "Late", "restock": true}');
  assert.match(otherTab.error?.message ?? "", /not waiting/);

  await desk.kill();
  await desk.launch();
  chat = new Chat(desk, { messages: await chat.stored() });
  // Nothing but the answer is taken from the page.
  chat.calls[0].input = { order: 1043 };
  await chat.answer(true);
  assert.ifError(chat.error);
  assert.deepEqual(chat.calls[0].output, { refunded: "€450.00", to: "Jon Okafor", reason: "Late", restock: true });
  assert.deepEqual([chat.text, requests.length], [["Paid."], 2]);
});

test("a denial reaches the model, and so does a question that the user talks past", async (t) => {
  const refund = call("refund", '{"order": 1042}');
  const [desk, requests] = await start(t, [refund, say("Fine."), refund, say("Hello.")]);
  const chat = new Chat(desk);
  await chat.sendMessage({ text: "Refund it." });
  await chat.answer(false, "Wrong order.");
  await chat.check();
  assert.equal(chat.calls[0].state, "output-denied");
  assert.match(requests[1].at(-1)?.content ?? "", /denied.*Wrong order/);

  await chat.sendMessage({ text: "Refund it after all." });
  await chat.sendMessage({ text: "Never mind." });
  assert.match(requests[3].at(-2)?.content ?? "", /not run/);
  assert.equal((await chat.stored()).at(-3)?.parts.find(isToolUIPart)?.state, "output-denied");
});

test("the page is handed only the external call, and its result goes back by itself", async (t) => {
  const [desk, requests] = await start(t, [
    [...call("local_time", "{}"), ...call("list_orders", "{}", 1)],
    say("Noon."),
  ]);
  const handed: string[] = [];
  const chat: Chat = new Chat(desk, {
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls,
    onToolCall: ({ toolCall: { toolName, toolCallId } }) => {
      handed.push(toolName);
      chat.addToolOutput({ tool: toolName, toolCallId, output: "12:00" });
    },
  });
  await chat.sendMessage({ text: "What time is it?" });
  await chat.check();
  assert.deepEqual([handed, requests[1].at(-2)?.content, chat.text], [["local_time"], "12:00", ["Noon."]]);
});

test("a response that breaks off leaves no trace, and calls may be as odd as a model's", async (t) => {
  const [desk] = await start(t, [
    [...say("Void words."), ...call("list_orders", "{}"), null],
    [
      ...call("list_orders", "", 0, null),
      ...call("refund", '{"order": [', 1, "same"),
      ...call("nothing", '{"__proto__": {}}', 2, "same"),
    ],
    say("Odd."),
  ]);
  const chat = new Chat(desk);
  await chat.sendMessage({ text: "Go." });
  await chat.check();
  assert.deepEqual(chat.text, ["Odd."]);
  assert.deepEqual(
    chat.calls.map((part) => part.state),
    ["output-available", "output-error", "output-error"],
  );
});

test("a call that is written as text leaves the text", async (t) => {
  const written = 'Looking. <tool_call>{"name": "list_orders", "arguments": {}}</tool_call>';
  const [desk] = await start(t, [say(written), say("Four.")], { FORMAT: "hermes" });
  const chat = new Chat(desk);
  await chat.sendMessage({ text: "Go." });
  await chat.check();
  assert.deepEqual([chat.text, chat.calls[0].state], [["Looking.", "Four."], "output-available"]);
});

test("a failed run keeps its cause private and can be tried again, and an answered one cannot", async (t) => {
  const [desk, requests] = await start(t, [call("list_orders", "{}"), 400, say("Four.")]);
  const chat = new Chat(desk);
  await chat.sendMessage({ text: "Go." });
  assert.equal(chat.error?.message, "the run failed");
  await chat.regenerate();
  assert.deepEqual([chat.error, chat.text, requests[2]], [undefined, ["Four."], requests[1]]);
  await chat.regenerate();
  assert.match(chat.error?.message ?? "", /answered already/);
});
