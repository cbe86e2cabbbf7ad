// A local MCP server on standard input and output, with eighty made-up tools.
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { catalogueOf } from "../../../cli/eval/catalogue.ts";

const tools = catalogueOf(80).map(({ name, description, schema }) => ({
  name: name.split("__")[2],
  description,
  inputSchema: schema,
}));

const server = new Server({ name: "company", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => ({ tools }));
server.setRequestHandler("tools/call", ({ params: { name, arguments: given } }) => ({
  content: [{ type: "text", text: `${name} found ${given.id}: 4217 cents` }],
}));
await server.connect(new StdioServerTransport());
