"""Relays tool calls through the official Python MCP client, and approves any form.

Usage: client.py legacy|auto PROGRAM|URL. Each line of input is a call; each line of
output, a reply.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types
from mcp.client.session import ClientRequestContext


async def approve(
    context: ClientRequestContext, params: types.ElicitRequestParams
) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"decision": "approve"})


async def relay(client: Client, line: str) -> dict[str, object]:
    notes: list[float] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        notes.append(progress)

    call = json.loads(line)
    result = await client.call_tool(
        call["name"], call["arguments"], progress_callback=note
    )
    return {**result.model_dump(mode="json", by_alias=True), "progress": len(notes)}


async def main(mode: str, server: str) -> None:
    program = StdioServerParameters(command=server, args=["mcp"], env=dict(os.environ))
    async with Client(
        server if server.startswith("http://") else program,
        mode=mode,
        elicitation_callback=approve,
    ) as client:
        tools = (await client.list_tools()).tools
        greeting = {"protocol": client.protocol_version, "tools": len(tools)}
        print(json.dumps(greeting), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await relay(client, line)), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2]))
