// The workloads of the Python modules beside this file, on the official TypeScript SDK.
import { createMcpHandler, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function build() {
  const server = new McpServer({ name: "bench", version: "0" });
  const tool = (name, shape, run) =>
    server.registerTool(name, { description: name, inputSchema: z.object(shape) }, async (input) => {
      const value = await run(input);
      return typeof value === "string"
        ? { content: [{ type: "text", text: value }] }
        : { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value };
    });
  const workloads = {
    small() {
      tool("add", { a: z.int(), b: z.int() }, (input) => `${input.a + input.b}`);
      tool("echo", { text: z.string() }, (input) => input.text);
    },
    many() {
      for (let n = 0; n < 500; n++) {
        const shape = { query: z.string(), limit: z.int().default(10), exact: z.boolean().default(false) };
        tool(`search_${n}`, shape, (input) => input.query);
      }
    },
    wide() {
      const rows = Array.from({ length: 10000 }, (_, n) => ({ id: n, name: `Customer ${n}`, balance: n * 1.25, active: n % 3 === 0 }));
      const item = z.object({ sku: z.string(), quantity: z.int(), price: z.number() });
      const order = z.object({ customer: z.string(), items: z.array(item) });
      tool("echo", { text: z.string() }, (input) => input.text);
      tool("later", { text: z.string() }, async (input) => input.text);
      tool("total", { order }, (input) => `${input.order.items.reduce((sum, each) => sum + each.quantity, 0)}`);
      tool("report", {}, () => ({ rows }));
      tool("fail", {}, () => {
        throw new Error("no");
      });
      server.registerResource("note", new ResourceTemplate("notes://by-name/{name}", { list: undefined }), {}, (uri, { name }) => ({
        contents: [{ uri: uri.href, text: `note ${name}` }],
      }));
      server.registerPrompt("review", { argsSchema: z.object({ code: z.string() }) }, ({ code }) => ({
        messages: [{ role: "user", content: { type: "text", text: `review ${code}` } }],
      }));
    },
  };
  workloads[process.argv[2]]();
  return server;
}

const port = process.argv[3];
if (!port) {
  serveStdio(build);
} else {
  // Its fastest way in each era: plain JSON, and a server that is kept for the whole of a legacy session.
  const { createServer } = await import("node:http");
  const { randomUUID } = await import("node:crypto");
  const { json } = await import("node:stream/consumers");
  const { NodeStreamableHTTPServerTransport, toNodeHandler } = await import("@modelcontextprotocol/node");
  const modern = toNodeHandler(createMcpHandler(build, { legacy: "reject", responseMode: "json" }));
  const sessions = new Map();
  async function newSession() {
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: true,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await build().connect(transport);
    return transport;
  }
  createServer(async (request, response) => {
    const body = await json(request);
    if (request.headers["mcp-method"]) return modern(request, response, body);
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await newSession());
    return transport.handleRequest(request, response, body);
  }).listen(port, "127.0.0.1");
}
