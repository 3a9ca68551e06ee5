"""A FastMCP server on stdio, with a question and a task."""

import asyncio

from fastmcp import Context, FastMCP
from fastmcp_tasks import TasksExtension

server = FastMCP("fast")
server.add_extension(TasksExtension())


@server.tool
async def greet(ctx: Context) -> str:
    answer = await ctx.elicit("Who are you?", response_type=str)
    return f"Hello, {answer.data}" if answer.action == "accept" else answer.action


@server.tool(task=True)
async def count(birds: int) -> str:
    await asyncio.sleep(0.2)
    return f"{birds} herons"


server.run(show_banner=False)
