import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startLocalGateway } from "../../cli/local/gateway.ts";
import { bundleWorker } from "../../cli/worker-script.ts";
import { readWranglerConfig } from "../../cli/wrangler-config.ts";
import type { Fault, Store } from "./faults.ts";
import { scratchFolder } from "./scratch.ts";

export type Gateway = Awaited<ReturnType<typeof startGateway>>;

/** Nothing listens here, so a test that names no upstream reaches none. */
const NO_UPSTREAM = "http://127.0.0.1:1";

const config = readWranglerConfig();
let bundling: Promise<string> | undefined;

/** The first test file that needs the bundle builds it for the rest of the run. */
async function sharedBundle(): Promise<string> {
  const folder = process.env.TRIMTAB_TEST_FOLDER;
  const file = folder && join(folder, "bundle");
  if (file && existsSync(file)) return readFileSync(file, "utf8");
  const bundle = await bundleWorker(config, "test/support/worker.ts");
  if (file) {
    writeFileSync(`${file}.${process.pid}`, bundle);
    renameSync(`${file}.${process.pid}`, file);
  }
  return bundle;
}

/** Two copies of a bundle share their stores and none of their memory, as two isolates do. */
async function doubled(bundle: string): Promise<string> {
  const folder = scratchFolder();
  for (const name of ["1.js", "2.js"]) writeFileSync(join(folder, name), bundle);
  const entry = `import one from "./1.js"; import two from "./2.js"; export * from "./1.js";
    const copyFor = ({ headers }) => (headers.get("x-trimtab-isolate") === "2" ? two : one);
    export default { fetch: (request, ...rest) => copyFor(request).fetch(request, ...rest) };`;
  writeFileSync(join(folder, "entry.js"), entry);
  return bundleWorker(config, join(folder, "entry.js"));
}

interface Options {
  upstream?: string;
  vars?: Record<string, string>;
  /** By default, empty stores. */
  stateFolder?: string;
  /** The time that its clock starts at. */
  at?: number;
  /** Runs a second copy of the Worker, which serves requests with `x-trimtab-isolate: 2`. */
  twoIsolates?: boolean;
}

/** Starts the real Worker as `trimtab serve` does. TRIMTAB_TEST_LOGS=1 shows its log. */
export async function startGateway(options: Options = {}) {
  bundling ??= sharedBundle();
  const script = options.twoIsolates ? await doubled(await bundling) : await bundling;
  const { stateFolder = scratchFolder() } = options;
  const logs: string[] = [];
  const earlierPoints = [];
  let vars = { TRIMTAB_DEFAULT_UPSTREAM: options.upstream ?? NO_UPSTREAM, ...options.vars };
  let offsetMs = options.at ? options.at - Date.now() : 0;

  const onLog = (line: string, level: string) => {
    logs.push(line);
    if (process.env.TRIMTAB_TEST_LOGS || (level === "error" && !line.startsWith("{"))) console.error(line);
  };
  const start = async (port: number) => {
    const allVars = { ...vars, TEST_CLOCK_OFFSET_MS: String(offsetMs) };
    const started = await startLocalGateway({ config, script, port, stateFolder, vars: allVars, onLog });
    return { ...started, kv: await started.miniflare.getKVNamespace("ORIGINALS") };
  };
  let running = await start(0);
  const { url, key, adminToken: admin } = running;

  async function control(name: string, body = {}) {
    const response = await fetch(`${url}/__test/${name}`, { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    return response.json();
  }

  /** Calls the API, as the operator unless `token` says otherwise. A JSON answer is parsed. */
  async function api(method: string, path: string, { token = admin, body = undefined, headers = {} } = {}) {
    const response = await fetch(url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: JSON.stringify(body),
      redirect: "manual",
    });
    // Unlike response.text(), this keeps a byte-order mark.
    const text = Buffer.from(await response.arrayBuffer()).toString();
    const isJson = text && response.headers.get("content-type")?.startsWith("application/json");
    return { status: response.status, body: isJson ? JSON.parse(text) : text, headers: response.headers };
  }

  async function create(path: string, body: object) {
    const answer = await api("POST", path, { body });
    if (answer.status >= 300) throw new Error(`POST ${path}: ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  return {
    url,
    admin,
    /** An admin key of the tenant `local`, which is in `balanced` with memory on. */
    key,
    tenantId: "local",
    stateFolder,
    /** Every line that the Worker has logged. */
    logs,
    api,
    get db() {
      return running.db;
    },
    get kv() {
      return running.kv;
    },

    /** A tenant of the test's own, with an admin key. */
    async newTenant(fields: { name?: string; policy?: object; settings?: object } = {}) {
      const { id } = await create("/api/tenants", { name: `test-${crypto.randomUUID()}`, ...fields });
      const created = await create(`/api/tenants/${id}/keys`, { name: "admin", role: "admin" });
      return { id: id as string, key: created.key as string, keyId: created.id as string };
    },

    /** A new runtime at the same address, with the same stores and clock. Faults are cleared. */
    async restart(changes: { vars?: Record<string, string>; atOnce?: boolean } = {}) {
      if (!changes.atOnce) await control("settled");
      earlierPoints.push(...(await control("points")));
      await running.stop();
      vars = { ...vars, ...changes.vars };
      running = await start(Number(new URL(url).port));
    },

    /** Moves `Date` and `performance.now`, and rings the alarms that fall due, which wakes every Durable Object. */
    async advanceClock(ms: number, { alarms = true, only = undefined, again = false, settle = true } = {}) {
      if (settle) await control("settled");
      offsetMs += ms;
      const objects = [];
      for (const { name, class_name } of alarms ? config.durable_objects.bindings : []) {
        if (only && name !== only) continue;
        const ids = await running.miniflare.listDurableObjectIds(class_name);
        objects.push(...ids.map((id) => ({ binding: name, id })));
      }
      await control("clock", { offsetMs, objects, again });
    },

    /** Reads a Durable Object's own tables. */
    query: (binding: Store, name: string, sql: string) => control("query", { binding, name, sql }),
    /** The time on the gateway's clock. */
    now: () => Date.now() + offsetMs,
    fault: (store: Store, how: Fault): Promise<void> => control("fault", { store, how }),
    /** Resolves once a call is waiting at the barrier that `fault` has set. */
    held: (store: Store): Promise<void> => control("held", { store }),
    /** Every Analytics Engine point written so far. */
    points: async () => [...earlierPoints, ...(await control("points"))],
    /** Resolves once all work given to `ctx.waitUntil` is done. */
    settled: (): Promise<void> => control("settled"),

    async cron() {
      await control("cron");
      await control("settled");
    },

    /** Stops the runtime, and leaves its state folder. */
    halt: () => running.stop(),

    async stop() {
      await running.stop();
      rmSync(stateFolder, { recursive: true, force: true });
    },
  };
}
