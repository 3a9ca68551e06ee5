"""Drives the gateway with the Python SDK, past its budget, on both transports and both kinds of revision.

Usage: gateway.py BINARY URL, where URL is a gateway to server-everything with --tool-budget 2KB.
"""

import os
import sys

import anyio
from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return repr(result)


async def refusal(client: Client, tool: str, name: str) -> str:
    result = await client.call_tool(tool, {"name": name, "arguments": {}})
    assert result.is_error, result
    return repr(result)


async def check(client: Client) -> None:
    names = {tool.name for tool in (await client.list_tools()).tools}
    assert names == {"find_tools", "call_read_tool", "call_tool", "read_result"}, names
    assert "get-sum" in await call(client, "find_tools", query="add two numbers")
    assert "is 5" in await call(client, "call_read_tool", name="get-sum", arguments={"a": 2, "b": 3})
    assert "call_tool" in await refusal(client, "call_read_tool", "toggle-simulated-logging")
    # This client cannot be asked for approval.
    assert "--allow" in await refusal(client, "call_tool", "toggle-simulated-logging")

    held = await call(client, "call_read_tool", name="echo", arguments={"message": "reed " * 20_000 + "heron"})
    assert "read_result" in held, held[:1000]
    assert len(held) < 20_000, len(held)


async def main(binary: str, url: str) -> None:
    stdio = StdioServerParameters(
        command=binary, args=["gateway", "--tool-budget", "2KB"], env={"AGENTCHAT_HOME": os.environ["AGENTCHAT_HOME"]}
    )
    for transport, server in (("stdio", stdio), ("http", url)):
        for mode, revision in (("legacy", "2025-11-25"), ("auto", "2026-07-28")):
            with anyio.fail_after(60):
                async with Client(server, mode=mode) as client:
                    assert client.protocol_version == revision, client.protocol_version
                    await check(client)
            print(f"ok  gateway, Python SDK, {transport}, {revision}")


anyio.run(main, *sys.argv[1:])
