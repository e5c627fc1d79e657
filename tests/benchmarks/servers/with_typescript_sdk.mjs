// The workloads of the Python modules beside this file, on the official TypeScript SDK.
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/server";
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

serveStdio(build);
