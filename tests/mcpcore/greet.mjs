// The official TypeScript client: node greet.mjs ERA (URL | COMMAND ARGUMENT...)
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [era, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "0" },
  { capabilities: { elicitation: {} }, versionNegotiation: { mode: era === "legacy" || era === "auto" ? era : { pin: era } } },
);
client.setRequestHandler("elicitation/create", async () => ({ action: "accept", content: { name: "Ann" } }));
await client.connect(
  args.length ? new StdioClientTransport({ command, args }) : new StreamableHTTPClientTransport(new URL(command)),
);
const progress = [];
const { tools } = await client.listTools();
const result = await client.callTool(
  { name: "greet", arguments: { greeting: "Hello" } },
  { onprogress: (report) => report.total && progress.push(report.progress) },
);
const version = client.getNegotiatedProtocolVersion();
console.log(JSON.stringify({ version, tools: tools.map((tool) => tool.name), result: result.structuredContent, progress }));
await client.close();
