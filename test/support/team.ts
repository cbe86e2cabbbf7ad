import type { Gateway } from "./gateway.ts";

/** A tenant, with calls made by its admin to paths under /api/tenants/ID. */
export async function newTeam(gateway: Gateway, fields = {}) {
  const tenant = await gateway.newTenant(fields);
  const path = `/api/tenants/${tenant.id}`;
  const call = (method: string, rest: string, body?: object, token = tenant.key) =>
    gateway.api(method, path + rest, { token, body });

  /** As `call`, for a step that must succeed. Returns the body. */
  async function must(...args: Parameters<typeof call>) {
    const { status, body } = await call(...args);
    if (status >= 300) throw new Error(`${args[0]} ${args[1]}: ${JSON.stringify(body)}`);
    return body;
  }

  return {
    ...tenant,
    path,
    call,
    must,
    newKey: (terms = {}) => must("POST", "/keys", { name: "laptop", ...terms }),
  };
}

/** Every row of every table in D1, as text, by table. */
export async function dumpDatabase(gateway: Gateway): Promise<Record<string, string[]>> {
  const { db } = gateway;
  const ours =
    "type = 'table' AND name NOT GLOB '_cf*' AND name NOT GLOB 'sqlite*' AND sql NOT LIKE '%VIRTUAL%'";
  const { results: tables } = await db.prepare(`SELECT name FROM sqlite_master WHERE ${ours}`).all();
  const contents = await db.batch(tables.map(({ name }) => db.prepare(`SELECT * FROM "${name}"`)));
  const readable = (_, value) => (Array.isArray(value) ? Buffer.from(value).toString("latin1") : value);
  return Object.fromEntries(
    tables.map(({ name }, index) => [
      name,
      contents[index].results.map((row) => JSON.stringify(row, readable)),
    ]),
  );
}
