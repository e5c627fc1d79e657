// The server of peer.py on the TypeScript SDK: `node peer.mjs LIBRARY [PORT]`. Its version 1 has only the legacy era.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { z } from "zod";

const [library, port] = process.argv.slice(2);
const legacy = (module) => import(`@modelcontextprotocol/sdk/server/${module}.js`);
const sdk = await (library === "typescript" ? import("@modelcontextprotocol/server") : legacy("mcp"));
const shape = (fields) => (library === "typescript" ? z.object(fields) : fields);

function build() {
  const server = new sdk.McpServer({ name: "peer", version: "0" });
  server.registerTool("add", { inputSchema: shape({ a: z.int(), b: z.int() }) }, async ({ a, b }, context) => {
    const progress = { progressToken: (context.mcpReq ?? context)._meta.progressToken, progress: 1, total: 2 };
    await (context.mcpReq?.notify ?? context.sendNotification)({ method: "notifications/progress", params: progress });
    return { content: [{ type: "text", text: `${a + b}` }] };
  });
  const notes = new sdk.ResourceTemplate("notes://by-name/{name}", { list: undefined });
  server.registerResource("note", notes, {}, (uri, { name }) => ({ contents: [{ uri: uri.href, text: `note ${name}` }] }));
  server.registerPrompt("review", { argsSchema: shape({ code: z.string() }) }, ({ code }) => ({
    messages: [{ role: "user", content: { type: "text", text: `review ${code}` } }],
  }));
  return server;
}

const listen = (handle) => createServer(handle).listen(Number(port), "127.0.0.1");

if (library === "typescript" && port) {
  const handler = sdk.createMcpHandler(build);
  listen(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const answer = await handler.fetch(new Request(`http://${headers.host}${request.url}`, { method, headers, body, duplex: "half" }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    answer.body ? Readable.fromWeb(answer.body).pipe(response) : response.end();
  });
} else if (library === "typescript") {
  (await import("@modelcontextprotocol/server/stdio")).serveStdio(build);
} else if (library === "typescript 1, HTTP+SSE") {
  const { SSEServerTransport } = await legacy("sse");
  let transport;
  listen((request, response) => {
    if (request.method === "GET") build().connect((transport = new SSEServerTransport("/messages", response)));
    else if (request.url.startsWith("/messages")) transport.handlePostMessage(request, response);
    else response.writeHead(405).end();
  });
} else if (port) {
  const transport = new (await legacy("streamableHttp")).StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await build().connect(transport);
  listen((request, response) => transport.handleRequest(request, response));
} else {
  await build().connect(new (await legacy("stdio")).StdioServerTransport());
}
