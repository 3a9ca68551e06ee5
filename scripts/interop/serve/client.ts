// Drives serve-mcp with the TypeScript SDK, on both transports and both kinds of revision.
// Usage: client.ts BINARY ROOT URL, where URL serves ROOT and wants the token in TOKEN.
import assert from "node:assert/strict";
import { appendFile } from "node:fs/promises";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [binary, root, url] = process.argv.slice(2);
const template = "file://workspace/content/{+filepath}";

const transports: Record<string, () => Transport> = {
  stdio: () => new StdioClientTransport({ command: binary, args: ["serve-mcp", "--root", root, "--calculate"] }),
  http: () =>
    new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } },
    }),
};

async function check(transport: string, modern: boolean): Promise<void> {
  const client = new Client({ name: "interop", version: "1" }, modern ? { versionNegotiation: { mode: "auto" } } : {});
  await client.connect(transports[transport]());
  const revision = client.getNegotiatedProtocolVersion();
  assert.equal(revision, modern ? "2026-07-28" : "2025-11-25");
  assert.equal((await client.listTools()).tools.length, 8);

  const path = `笔记 ${transport} ${revision}.txt`;
  const uri = `file://workspace/content/${encodeURIComponent(path)}`;
  await client.callTool({ name: "write_file", arguments: { path, content: "heron" } });
  const read = await client.callTool({ name: "read_file", arguments: { path } });
  assert.deepEqual(read.content, [{ type: "text", text: "heron" }]);
  const page = await client.callTool({ name: "read_file", arguments: { path, limit: 4 } });
  assert.deepEqual(page.structuredContent, { path, size: 5, nextOffset: 4, content: "hero" });
  assert.equal((await client.callTool({ name: "calculate", arguments: { expression: "1 / 0" } })).isError, true);
  assert.deepEqual((await client.readResource({ uri })).contents, [{ uri, mimeType: "text/plain", text: "heron" }]);
  await assert.rejects(client.readResource({ uri: `${uri}.missing` }), /not found/);
  assert.match(JSON.stringify(await client.getPrompt({ name: "code-review", arguments: { filepath: path } })), /heron/);
  const { completion } = await client.complete({
    ref: { type: "ref/resource", uri: template },
    argument: { name: "filepath", value: path.slice(0, -2) },
  });
  assert.deepEqual(completion.values, [path]);

  const subscribes = modern || transport === "stdio";
  assert.equal(Boolean(client.getServerCapabilities()?.resources?.subscribe), subscribes);
  if (subscribes) {
    const updated = Promise.withResolvers<string>();
    client.setNotificationHandler("notifications/resources/updated", ({ params }) => updated.resolve(params.uri));
    await (modern ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
    await appendFile(`${root}/${path}`, "!");
    assert.equal(await updated.promise, uri);
  }
  await client.close();
  console.log(`ok  TypeScript SDK, ${transport}, ${revision}`);
}

setTimeout(() => assert.fail("timed out"), 60_000).unref();
for (const transport of Object.keys(transports)) {
  await check(transport, false);
  await check(transport, true);
}
