import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

/** The official client, connected. `modern` speaks the 2026 revision, which has no handshake. */
export async function connectMcp(
  url: string,
  key: string,
  { name = "test", query = "", modern = false } = {},
) {
  const client = new Client(
    { name, version: "1" },
    { versionNegotiation: { mode: modern ? "auto" : "legacy" } },
  );
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp${query}`), { requestInit }));
  const call = async (tool: string, input = {}) => {
    const { content, isError } = await client.callTool({ name: `trimtab_${tool}`, arguments: input });
    return `${isError ? "ERROR " : ""}${content[0].text}`;
  };
  return { client, call };
}
