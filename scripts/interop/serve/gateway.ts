// Drives the gateway with the TypeScript SDK, on both transports and both kinds of revision.
// Usage: gateway.ts BINARY URL, where URL lists all of server-everything and wants the token in TOKEN.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [binary, url] = process.argv.slice(2);

const transports: Record<string, () => Transport> = {
  stdio: () =>
    new StdioClientTransport({
      command: binary,
      args: ["gateway", "--tool-budget", "0"],
      env: { AGENTCHAT_HOME: process.env.AGENTCHAT_HOME! },
    }),
  http: () =>
    new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } },
    }),
};

async function call(client: Client, name: string, args: Record<string, unknown> = {}): Promise<string> {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return JSON.stringify(result);
}

// The SDK checks structured content against the outputSchema of the list.
async function checkResults(client: Client): Promise<void> {
  const { tools } = await client.listTools();
  const weather = tools.find((tool) => tool.name === "get-structured-content");
  assert.ok(weather?.outputSchema && weather.annotations?.readOnlyHint);
  assert.match(await call(client, weather.name, { location: "Chicago" }), /"structuredContent":\{"temperature"/);
  assert.match(await call(client, "get-tiny-image"), /"type":"image"/);

  let steps = 0;
  const slow = { name: "trigger-long-running-operation", arguments: { duration: 0.3, steps: 3 } };
  await client.callTool(slow, { onprogress: () => steps++ });
  assert.ok(steps >= 2, `${steps} reports of progress`);
}

async function checkResourcesAndPrompts(client: Client): Promise<void> {
  const [first] = (await client.listResources()).resources;
  assert.equal((await client.readResource({ uri: first.uri })).contents[0].uri, first.uri);
  assert.match(JSON.stringify(await client.readResource({ uri: "demo://resource/dynamic/text/7" })), /Resource 7/);
  assert.match(JSON.stringify(await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } })), /Oslo/);
  const { completion } = await client.complete({
    ref: { type: "ref/prompt", name: "completable-prompt" },
    argument: { name: "department", value: "Eng" },
  });
  assert.deepEqual(completion.values, ["Engineering"]);
}

// Both tools write, so the guard asks before the server does.
async function checkQuestions(client: Client): Promise<void> {
  let approvals = 0;
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    assert.ok("requestedSchema" in params);
    const fields = params.requestedSchema.properties;
    if ("name" in fields) return { action: "accept", content: { name: "Heron" } };
    approvals++;
    const [[key, field]] = Object.entries(fields);
    assert.ok("enum" in field);
    return { action: "accept", content: { [key]: field.enum[0] } };
  });
  client.setRequestHandler("sampling/createMessage", async () => ({
    role: "assistant",
    model: "interop",
    content: { type: "text", text: "a sampled egret" },
  }));
  assert.match(await call(client, "trigger-elicitation-request"), /Heron/);
  assert.match(await call(client, "trigger-sampling-request", { prompt: "a bird" }), /a sampled egret/);
  assert.equal(approvals, 2);
}

async function check(transport: string, modern: boolean): Promise<void> {
  const capabilities = { elicitation: { form: {} }, sampling: {} };
  const versionNegotiation = modern ? { mode: "auto" as const } : undefined;
  const client = new Client({ name: "interop", version: "1" }, { capabilities, versionNegotiation });
  await client.connect(transports[transport]());
  const revision = client.getNegotiatedProtocolVersion();
  assert.equal(revision, modern ? "2026-07-28" : "2025-11-25");
  await checkResults(client);
  await checkResourcesAndPrompts(client);
  await checkQuestions(client);
  await client.close();
  console.log(`ok  gateway, TypeScript SDK, ${transport}, ${revision}`);
}

setTimeout(() => assert.fail("timed out"), 120_000).unref();
for (const transport of Object.keys(transports)) {
  await check(transport, false);
  await check(transport, true);
}
