// The desk as its user has it: the page in Chromium on the scripted model, and the same tools over MCP.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { Desk } from "./desk.ts";

test("the desk", async (t) => {
  const desk = await Desk.start(t);
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 720, height: 800 } });
  page.setDefaultTimeout(60_000);
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));

  const see = (words: string | RegExp) => page.getByText(words).last().waitFor();
  const idle = () => page.locator("main[aria-busy=false]").waitFor();
  const press = (name: string) => page.getByRole("button", { name }).click();
  const say = async (message: string) => {
    await idle();
    await page.getByLabel("Message").fill(message);
    await press("Send");
  };
  const orders = async (user: string) => (await desk.mcp(user, "tools/call", { name: "list_orders" })).text();
  await page.goto(desk.url);

  await t.test("a refund is paid once, through a reload and a restart in mid-approval", async () => {
    await say("Show the orders");
    await see("The shop has 4 orders.");
    await say("Refund order 1042");
    await page.getByLabel("reason").selectOption("Late");
    await page.getByLabel("restock").check();
    await press("Continue");
    await see("Refund €450.00 to Jon Okafor?");

    await page.reload();
    await see("Refund €450.00 to Jon Okafor?");
    await idle();
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

    await desk.kill();
    await press("Approve");
    await see("That did not work");
    await desk.launch();
    assert.doesNotMatch(await orders("acme/ada"), /refunded/);
    await press("Approve");
    await see("Done. €450.00 is on its way to Jon Okafor.");
    assert.match(await page.locator(".call").last().innerText(), /reason\s+Late\s+restock\s+yes/i);

    await say("Refund order 1042");
    await see("Order 1042 has been refunded already.");
  });

  await t.test("what users, tools and the model write stays text", async () => {
    const markup = '<img src=x onerror="document.title=1">';
    await say(`Refund order 1043 ${markup}`);
    await page.getByLabel("note").fill(markup);
    await press("Continue");
    await see("Refund €129.50 to <b>Sam</b> & Co?");
    await press("Approve");
    await see("is on its way to <b>Sam</b> & Co.");
    assert.equal(await page.getByText(markup).count(), 2);
    assert.equal(await page.locator("main img, main b").count(), 0);
  });

  await t.test("an export goes on through a reload", async () => {
    await say("Export the orders");
    await see(/\d of 4 rows/);
    await page.reload();
    await idle();
    await see("4 of 4 rows");
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link").click()]);
    assert.equal(download.suggestedFilename(), "orders.csv");
    assert.match(await text(await download.createReadStream()), /1042,"Jon Okafor",.*"refunded"/);
  });

  await t.test("the page answers its own tool, and a form can be declined", async () => {
    await say("What time is it?");
    await page.locator("p.text", { hasText: "GMT" }).waitFor();
    await say("Refund order 1041");
    await press("Decline");
    await see("Declined");
  });

  await t.test("each user has their own shop, rights and chats", async () => {
    await idle();
    const id = await page.evaluate(() => localStorage.getItem("chat:acme/ada"));
    const read = (user: string) =>
      fetch(`${desk.url}/api/chat/${id}`, { headers: { authorization: `Bearer ${user}` } });
    assert.match(await (await read("acme/ada")).text(), /Jon Okafor/);
    assert.equal(await (await read("globex/ada")).text(), "[]");
    assert.equal((await read("nobody")).status, 401);

    await page.getByLabel("Signed in as").selectOption("globex/ada");
    await say("Refund order 1044");
    await see("There is no order 1044.");
    assert.equal(await page.getByText("Jon Okafor").count(), 0);
  });

  await t.test("MCP has the same tools, for the same users", async () => {
    assert.match(await orders("acme/tom"), /Jon Okafor[^}]*refunded/);
    assert.match(await orders("globex/ada"), /^(?!.*Okafor).*Wei Chen/s);
    assert.match(await (await desk.mcp("acme/ada", "tools/list")).text(), /"name":"refund"/);
    assert.match(await (await desk.mcp("acme/tom", "tools/list")).text(), /^(?!.*"name":"refund").*list_orders/s);
    assert.equal((await desk.mcp("nobody", "tools/list")).status, 401);
  });

  assert.deepEqual(errors, []);
});
