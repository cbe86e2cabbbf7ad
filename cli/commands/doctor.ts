import { type Command, Option } from "commander";
import type { Answer } from "../../src/api/client.ts";
import { matching } from "../arguments.ts";
import { Client } from "../client.ts";
import { signedInAgents } from "../clients/settings.ts";
import { confirm } from "../confirm.ts";
import { connect, locate } from "../connect.ts";
import { EXIT, Failure } from "../failure.ts";
import type { LiveCheck, LiveOptions } from "../live/index.ts";
import { note, plain, print, table } from "../output.ts";
import { VERSION } from "../package.ts";
import { roundTrip } from "../round-trip.ts";

type Verdict = [status: "ok" | "warn" | "fail", detail: string];

type Me = Answer<"GET /api/me">;

interface DoctorOptions extends LiveOptions {
  live?: boolean;
  yes?: boolean;
}

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("check the gateway, your key and your clients' settings; calls no model without --live")
    .option("--live", "also test what the gateway assumes against your real provider, for a few cents")
    .option("--model <model>", "the model to test (default: one of the provider whose key is at hand)")
    .option(
      "--upstream <name>",
      "one of the tenant's named upstreams",
      matching(/^\w[\w.-]*$/, "an upstream's name"),
    )
    .addOption(
      new Option("--protocol <protocol>", "the wire format (default: by the model's name)").choices([
        "anthropic",
        "chat",
        "responses",
        "gemini",
      ]),
    )
    .option("--no-thinking", "do not ask the model to think, if it cannot")
    .option("--yes", "spend the stated amount without asking")
    .action(doctor);
}

async function doctor(options: DoctorOptions, command: Command): Promise<void> {
  if (!options.live && (options.model || options.upstream || options.protocol))
    throw new Failure("--model, --upstream and --protocol need --live.", "usage");
  const checks: LiveCheck[] = [];
  const check = async (name: string, run: () => Promise<Verdict[]>): Promise<void> => {
    const verdicts = await run().catch((error): Verdict[] => {
      if (!(error instanceof Failure)) throw error;
      process.exitCode ??= error.exitCode;
      return [["fail", error.message]];
    });
    checks.push(...verdicts.map(([status, detail]) => ({ check: name, status, detail })));
  };

  const { url } = locate(command);
  let me: Me | undefined;
  await check("gateway", () => checkGateway(url));
  if (!process.exitCode) {
    await check("key", async () => {
      me = await connect(command).call("GET /api/me");
      return checkKey(me);
    });
  }
  if (me?.tenantId) {
    const { tenantId, role } = me;
    const client = connect(command);
    await check("upstreams", () => checkUpstreams(client, tenantId));
    if (role !== "viewer") await check("compression", () => checkCompression(client, me?.policy?.mode));
    await check("traffic", () => checkTraffic(client));
  }
  await check("shell", async () => checkShell(url));
  if (options.live && me && !process.exitCode) {
    const { liveChecks } = await import("../live/index.ts");
    const agree = async (statement: string): Promise<void> =>
      options.yes ? note(statement) : confirm(statement, false);
    checks.push(...(await liveChecks(connect(command), me, options, agree)));
    if (checks.some(({ status }) => status === "fail")) process.exitCode = EXIT.failed;
  }

  const rows = checks.map(({ status, check, detail }) => [status, check, detail]);
  const fixes = checks.flatMap(({ check, fix }) => (fix ? [plain(`To fix ${check}: ${fix}`)] : []));
  print(
    command,
    { ok: !process.exitCode, checks },
    [table(rows), fixes.join("\n")].filter(Boolean).join("\n\n"),
  );
}

async function checkGateway(url: string): Promise<Verdict[]> {
  const { version } = await new Client(url, "", { timeoutSeconds: 10 }).call("GET /healthz");
  if (!version) throw new Failure(`${url} answers, but is not a Trimtab gateway.`);
  if (version === VERSION) return [["ok", `${url} is healthy, version ${version}`]];
  return [["warn", `${url} runs version ${version}, and this command is ${VERSION}`]];
}

function checkKey({ role, tenantId, policy, paused }: Me): Verdict[] {
  if (!policy) return [["ok", "the operator token; set TRIMTAB_KEY to check a tenant as well"]];
  const who = `${role} of tenant ${tenantId}, in ${policy.mode} mode`;
  if (paused) return [["warn", `${who}, but paused: see "trimtab resume --help"`]];
  if (["off", "shadow"].includes(policy.mode))
    return [["warn", `${who}, which saves nothing: see "trimtab policy"`]];
  return [["ok", who]];
}

async function checkUpstreams(client: Client, tenantId: string): Promise<Verdict[]> {
  const upstreams = await client.all("GET /api/tenants/{tenantId}/upstreams", { tenantId });
  const stored = upstreams.filter(({ credentialType }) => credentialType).map(({ name }) => name);
  if (stored.length === 0)
    return [["ok", "no credential is stored, so clients send their own, with the key in x-trimtab-key"]];
  const agents = signedInAgents();
  const warnings = stored.map(
    (name) =>
      Object.hasOwn(agents, name) &&
      agents[name] &&
      `${agents[name]} has a login of its own, but "trimtab wrap ${agents[name]}" bills your team: add --own-login to keep it`,
  );
  return [
    ["ok", `credentials are stored for ${stored.join(", ")}, so your team pays for those`],
    ...warningsOf(warnings),
  ];
}

async function checkCompression(client: Client, mode: string | undefined): Promise<Verdict[]> {
  const { shortened, outcome } = await roundTrip(client);
  // The sample has nothing that a lossless view could remove, and `checkKey` reports the modes that make no views.
  if (shortened || (mode !== "balanced" && mode !== "aggressive")) return [["ok", outcome]];
  return [["warn", `${outcome}: look for a pause or disabledCompressors`]];
}

async function checkTraffic(client: Client): Promise<Verdict[]> {
  const from = new Date(Date.now() - 86_400_000).toISOString().slice(0, 10);
  const { totals, hints } = await client.call("GET /api/usage", { from });
  const warnings = [
    ...hints.map(({ title, setting }) => `${title}: set ${setting}`),
    totals.gatewayMisses > 0 && `Trimtab itself caused ${totals.gatewayMisses} cache misses: see /dashboard`,
    totals.unpricedRequests > 0 &&
      `${totals.unpricedRequests} requests have no known price: add it with "trimtab settings set prices=…"`,
  ];
  return [["ok", `${totals.requests} requests since ${from}`], ...warningsOf(warnings)];
}

/** Finds what commonly goes wrong when a client is set up by hand. */
function checkShell(url: string): Verdict[] {
  const { ANTHROPIC_BASE_URL: claude, OPENAI_BASE_URL: openai } = process.env;
  const claudeIsHere = claude?.startsWith(url);
  return warningsOf([
    claude &&
      !claudeIsHere &&
      "ANTHROPIC_BASE_URL names another address, so those clients bypass this gateway",
    claudeIsHere &&
      /\/v1\/?$/.test(claude ?? "") &&
      "ANTHROPIC_BASE_URL must not end in /v1, which clients add",

    openai?.replace(/\/$/, "") === url && "OPENAI_BASE_URL must end in /v1",
  ]);
}

function warningsOf(candidates: unknown[]): Verdict[] {
  return candidates.filter(Boolean).map((detail) => ["warn", String(detail)]);
}
