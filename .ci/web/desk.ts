// The desk example as a process on loopback, with a database of its own.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

export class Desk {
  url = "";
  #folder = mkdtempSync(join(tmpdir(), "desk-"));
  #process?: ChildProcess;
  #variables: Record<string, string> = {};

  /** It gets no variables but these, so it can find no key and no real model. */
  static async start(test: TestContext, variables: Record<string, string> = {}): Promise<Desk> {
    const desk = new Desk();
    desk.#variables = variables;
    test.after(async () => {
      await desk.kill();
      rmSync(desk.#folder, { recursive: true });
    });
    await desk.launch();
    return desk;
  }

  /** Starts the process, on the port that it had before. */
  async launch(): Promise<void> {
    const port = this.url ? new URL(this.url).port : "0";
    const env = { ...this.#variables, PORT: port, DESK_DB: join(this.#folder, "desk.db") };
    const child = spawn(process.env.DESK ?? "desk", { env, stdio: ["ignore", "pipe", "pipe"] });
    this.#process = child;
    let errors = "";
    child.stderr.on("data", (text) => {
      errors += text;
    });
    for await (const line of createInterface(child.stdout)) {
      this.url = line.slice(line.indexOf("http://"));
      child.stdout.resume();
      return;
    }
    throw new Error(`the desk did not start: ${errors}`);
  }

  async kill(): Promise<void> {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  /** Sends one request to `/mcp`, as a client of revision 2026-07-28. */
  mcp(user: string, method: string, params: { name?: string } = {}): Promise<Response> {
    const version = "2026-07-28";
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": version,
      "io.modelcontextprotocol/clientInfo": { name: "check", version: "1" },
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    return fetch(`${this.url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${user}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
        "mcp-protocol-version": version,
        "mcp-method": method,
        ...(params.name && { "mcp-name": params.name }),
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }),
    });
  }
}
