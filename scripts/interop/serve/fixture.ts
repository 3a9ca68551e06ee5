// Serves offers.ts on a free loopback port, on 2025-11-25 and 2026-07-28, and prints where.
import { randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { prompts, refuse, resources, tools, type Call, type Handler, type Json } from "./offers.ts";

const newest = "2026-07-28";
const key = (name: string): string => `io.modelcontextprotocol/${name}`;
const serverInfo = { name: "fixture", version: "1" };
const changing = { listChanged: true };
const capabilities = { tools: changing, prompts: changing, resources: { subscribe: true }, logging: {}, completions: {} };
const questions = new Map<string, (result: Json) => void>();
const listeners = new Set<(list: string) => void>();

const described = (name: string): Json => ({ name, description: `For the scenario that uses ${name}.` });
const named = (list: Record<string, Handler>): Handler => (call) => (list[call.params.name] ?? refuse(-32602, "no such name"))(call);

const common: Record<string, Handler> = {
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ ...described(name), inputSchema: { type: "object" }, annotations: { readOnlyHint: true } })),
  }),
  "tools/call": named(tools),
  "prompts/list": () => ({ prompts: Object.keys(prompts).map(described) }),
  "prompts/get": named(prompts),
  "resources/list": () => ({ resources: Object.keys(resources).map((uri) => ({ ...described(uri), uri })) }),
  "resources/templates/list": () => ({ resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }] }),
  "resources/read": ({ params: { uri } }) => {
    const filled = /^test:\/\/template\/.+\/data$/.test(uri) ? { mimeType: "text/plain", text: uri } : undefined;
    return { contents: [{ uri, ...(resources[uri] ?? filled ?? refuse(-32602, "no such resource", { uri })) }] };
  },
  "completion/complete": () => ({ completion: { values: ["heron"] } }),
};

const older: Record<string, Handler> = {
  ...common,
  ...Object.fromEntries(["ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"].map((method) => [method, () => ({})])),
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities, serverInfo }),
};

const newer: Record<string, Handler> = { ...common, "server/discover": () => ({ supportedVersions: [newest], capabilities }) };

function checkStateless(request: IncomingMessage, meta: Json): void {
  const requested = meta[key("protocolVersion")];
  if (!requested || !meta[key("clientCapabilities")]) refuse(-32602, "_meta is incomplete");
  if (requested !== request.headers["mcp-protocol-version"]) refuse(-32020, "the header names another revision");
  if (requested !== newest) refuse(-32022, "unsupported revision", { requested, supported: [newest] });
}

function listen({ id, params }: Json, call: Call, response: ServerResponse): void {
  const _meta = { [key("subscriptionId")]: id };
  call.notify("notifications/subscriptions/acknowledged", { _meta, notifications: params.notifications });
  const listener = (list: string): void => {
    if (params.notifications[`${list}ListChanged`]) call.notify(`notifications/${list}/list_changed`, { _meta });
  };
  listeners.add(listener);
  response.on("close", () => listeners.delete(listener));
}

async function answer(request: IncomingMessage, response: ServerResponse, message: Json): Promise<void> {
  const { id, method, params = {} } = message;
  const meta = params._meta ?? {};
  const modern = key("protocolVersion") in meta || request.headers["mcp-protocol-version"] === newest;
  const send = (fields: Json): void => {
    if (!response.headersSent) response.writeHead(200, { "Content-Type": "text/event-stream" });
    response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...fields })}\n\n`);
  };
  const finish = (status: number, fields: Json): void => {
    if (response.headersSent) send({ id, ...fields });
    else response.writeHead(status, { "Content-Type": "application/json" }).write(JSON.stringify({ jsonrpc: "2.0", id, ...fields }));
    response.end();
  };
  const call: Call = {
    params,
    can: meta[key("clientCapabilities")] ?? {},
    notify: (method, params) => send({ method, params }),
    log: (data) => (!modern || meta[key("logLevel")]) && send({ method: "notifications/message", params: { level: "info", data } }),
    announce: (list) => listeners.forEach((listener) => listener(list)),
    ask(question) {
      if (modern) refuse(-32600, "this revision has no requests from the server");
      const id = randomUUID();
      send({ id, ...question });
      return new Promise((resolve) => questions.set(id, resolve));
    },
  };
  try {
    if (modern) checkStateless(request, meta);
    if (modern && method === "subscriptions/listen") return listen(message, call, response);
    if (!modern && method === "initialize") response.setHeader("Mcp-Session-Id", randomUUID());
    const result = await ((modern ? newer : older)[method] ?? refuse(-32601, "no such method"))(call);
    const cached = /list$|read$|discover$/.test(method) && { ttlMs: 0, cacheScope: "private" };
    finish(200, { result: { ...(modern && { resultType: "complete", _meta: { [key("serverInfo")]: serverInfo }, ...cached }), ...result } });
  } catch (error) {
    finish(!modern ? 200 : (error as Json).code === -32601 ? 404 : 400, { error });
  }
}

const server = createServer(async (request, response) => {
  const { host, origin = `http://${host}` } = request.headers;
  const local = [`http://${host}`, origin].every((url) => /^http:\/\/(127\.0\.0\.1|localhost)(:\d+)?$/.test(url));
  if (!local || request.method !== "POST") return void response.writeHead(local ? 405 : 403).end();
  const message = (await json(request)) as Json;
  if (message.method && "id" in message) return answer(request, response, message);
  questions.get(message.id)?.(message.result ?? message.error);
  response.writeHead(202).end();
}).listen(0, "127.0.0.1", () => console.error(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
