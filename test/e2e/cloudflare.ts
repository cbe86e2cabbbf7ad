// A stand-in for as much of Cloudflare's API as wrangler needs to deploy. What is uploaded really runs,
// with the secrets that came with it, on a database that has only the migrations that were sent.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { scratchFolder } from "../support/scratch.ts";

const VERSION_ID = "11111111-2222-3333-4444-555555555555";
const DATABASE_ID = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee";

const refuse = (status: number, code: number, message: string) => ({ refusal: { status, code, message } });
const noWorker = () => refuse(404, 10007, "This Worker does not exist on your account.");

export async function startCloudflare() {
  const stores = scratchFolder();
  const runtimeOptions = (worker: object, port = 0) =>
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      port,
      cf: false,
      telemetry: { enabled: false },
      resourcePersistencePath: stores,
      modules: true,
      script: "export default { fetch: () => new Response(null, { status: 404 }) }",
      d1Databases: ["DB"],
      ...worker,
    });
  const runtime = new Miniflare(runtimeOptions({}));
  const workerUrl = await runtime.ready;

  const account = {
    database: undefined,
    namespaces: [],
    hasAnalytics: true,
    /** The metadata of the last upload. */
    worker: undefined,
    secrets: {} as Record<string, string>,
    domains: [],
    schedules: [],
    /** Every call, as "METHOD path". */
    calls: [] as string[],
    /** Calls that match are refused. */
    failing: undefined as RegExp | undefined,
  };

  async function upload(request: Request) {
    const form = await request.formData();
    const metadata = JSON.parse(form.get("metadata"));
    const ofType = (type) => metadata.bindings.filter((it) => it.type === type);
    if (!account.hasAnalytics && ofType("analytics_engine").length > 0)
      return refuse(403, 10089, "You need to enable Analytics Engine.");
    const texts = (type) => Object.fromEntries(ofType(type).map(({ name, text }) => [name, text]));
    const kept = metadata.keep_bindings?.includes("secret_text") ? account.secrets : {};
    account.secrets = { ...kept, ...texts("secret_text") };
    const inherited = (it) => account.worker.bindings.find(({ name }) => name === it.name);
    metadata.bindings = metadata.bindings.map((it) => (it.type === "inherit" ? inherited(it) : it));
    account.worker = metadata;

    const byName = (type, make) => Object.fromEntries(ofType(type).map((it) => [it.name, make(it)]));
    const worker = {
      script: await form.get(metadata.main_module).text(),
      compatibilityDate: metadata.compatibility_date,
      bindings: { ...texts("plain_text"), ...account.secrets },
      d1Databases: ofType("d1").map(({ name }) => name),
      kvNamespaces: ofType("kv_namespace").map(({ name }) => name),
      analyticsEngineDatasets: byName("analytics_engine", ({ dataset }) => ({ dataset })),
      durableObjects: byName("durable_object_namespace", (it) => ({
        className: it.class_name,
        useSQLite: true,
      })),
    };
    await runtime.setOptions(runtimeOptions(worker, Number(workerUrl.port)));
    return { id: VERSION_ID, deployment_id: VERSION_ID, resources: { script: {} } };
  }

  const ifWorker = (answer) => (request) => (account.worker ? answer(request) : noWorker());
  const routes = {
    "GET /d1/database": () => (account.database ? [account.database] : []),
    "POST /d1/database": async (request) => {
      account.database = { ...(await request.json()), uuid: DATABASE_ID, version: "production" };
      return account.database;
    },
    "GET /d1/database/*": () => account.database ?? refuse(404, 7404, "No such database."),
    "GET /d1/database/*/time_travel/bookmark": () => ({ bookmark: "bookmark-1" }),
    "POST /d1/database/*/query": async (request) => {
      const db = await runtime.getD1Database("DB");
      return [await db.prepare((await request.json()).sql).all()];
    },
    "GET /storage/kv/namespaces": ({ url }) =>
      Number(new URL(url).searchParams.get("page")) > 1 ? [] : account.namespaces,
    "POST /storage/kv/namespaces": async (request) => {
      const { title } = await request.json();
      if (account.namespaces.some((it) => it.title === title))
        return refuse(400, 10014, "A namespace with this account ID and title already exists.");
      account.namespaces.push({ title, id: `kv${account.namespaces.length}` });
      return account.namespaces.at(-1);
    },
    "GET /workers/scripts": () => (account.worker ? [{ id: "trimtab", migration_tag: "v1" }] : []),
    "GET /workers/services/*": ifWorker(() => ({
      default_environment: { script: { tag: "tag", last_deployed_from: "wrangler", migration_tag: "v1" } },
    })),
    "PUT /workers/scripts/*": upload,
    "POST /workers/scripts/*/versions": upload,
    "POST /workers/scripts/*/deployments": () => ({ id: VERSION_ID }),
    "PATCH /workers/scripts/*/script-settings": (request) => request.json(),
    "GET /workers/scripts/*/secrets": ifWorker(() => Object.keys(account.secrets).map((name) => ({ name }))),
    "GET /workers/scripts/*/settings": ifWorker(() => account.worker),
    "GET /workers/scripts/*/deployments": ifWorker(() => ({ deployments: [] })),
    "GET /workers/subdomain": () => ({ subdomain: "example" }),
    "GET /workers/workers/*": ifWorker(() => ({ subdomain: { enabled: false, previews_enabled: false } })),
    "POST /workers/scripts/*/domains/changeset": () => ({
      added: [],
      removed: [],
      updated: [],
      conflicting: [],
    }),
    "POST /workers/scripts/*/subdomain": (request) => request.json(),
    "PUT /workers/scripts/*/schedules": async (request) => {
      account.schedules = await request.json();
      return { schedules: account.schedules };
    },
    "PUT /workers/scripts/*/domains/records": async (request) => {
      account.domains = (await request.json()).origins;
      return {};
    },
  };

  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, "http://127.0.0.1");
    const call = `${method} ${url.pathname.replace(/^\/accounts\/\w+/, "")}`;
    account.calls.push(call);
    const route = Object.keys(routes).find((it) => new RegExp(`^${it.replaceAll("*", "[^/]+")}$`).test(call));
    const body = method === "GET" ? undefined : await buffer(incoming);
    let result = refuse(400, 7003, `The stand-in has no ${call}.`);
    if (account.failing?.test(call)) result = refuse(400, 10013, "A made-up failure.");
    else if (route) result = await routes[route](new Request(url, { method, headers, body }));

    const { refusal } = result;
    outgoing.writeHead(refusal?.status ?? 200, { "content-type": "application/json" });
    outgoing.end(
      JSON.stringify({ success: !refusal, errors: refusal ? [refusal] : [], messages: [], result }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    account,
    workerUrl: workerUrl.origin,
    env: {
      CLOUDFLARE_API_BASE_URL: `http://127.0.0.1:${server.address().port}`,
      CLOUDFLARE_API_TOKEN: "made-up",
      CLOUDFLARE_ACCOUNT_ID: "0123456789abcdef0123456789abcdef",
      WRANGLER_SEND_ERROR_REPORTS: "false",
    },
    async stop() {
      server.close();
      await runtime.dispose();
    },
  };
}
