// Relays tool calls through the official TypeScript MCP client, and approves any form.
// Usage: client.js legacy|auto PROGRAM|URL. Each line of input is a call; each line of output, a reply.
import { createInterface } from "node:readline";
import {
  type CallToolRequest,
  Client,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, server] = process.argv.slice(2);
const env = process.env as Record<string, string>;
const client = new Client(
  { name: "typescript", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: mode === "legacy" ? "legacy" : "auto" },
  },
);
client.setRequestHandler("elicitation/create", () => ({
  action: "accept",
  content: { decision: "approve" },
}));
await client.connect(
  server.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(server))
    : new StdioClientTransport({ command: server, args: ["mcp"], env }),
);
const { tools } = await client.listTools();
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion(), tools: tools.length }));

for await (const line of createInterface({ input: process.stdin })) {
  let progress = 0;
  const result = await client.callTool(JSON.parse(line) as CallToolRequest["params"], {
    onprogress: () => progress++,
  });
  console.log(JSON.stringify({ ...result, progress }));
}
await client.close();
