import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";

const SECRETS = ["TRIMTAB_ADMIN_TOKEN", "TRIMTAB_SECRET"] as const;
const SHORTEST_SECRET = 16;

type Configured = Env & Record<(typeof SECRETS)[number], string>;

/** A deployment without its secrets would be open to anyone, so it serves nothing. */
export function requireConfigured(env: Env): asserts env is Configured {
  const missing = SECRETS.filter((name) => (env[name]?.trim().length ?? 0) < SHORTEST_SECRET);
  if (missing.length === 0) return;
  const commands = missing.map((name) => `\`openssl rand -hex 32 | npx wrangler secret put ${name}\``);
  throw new Refusal(
    503,
    "not_configured",
    `This deployment needs ${missing.join(" and ")}, of at least ${SHORTEST_SECRET} characters. ` +
      `Run \`npm run deploy\`, or ${commands.join(" and ")}.`,
  );
}

/** The two differ only during a rotation. Either unwraps a data key, and the newest wraps. */
export function secretsOf(env: Env): { current: string; newest: string } {
  requireConfigured(env);
  const current = env.TRIMTAB_SECRET.trim();
  const next = env.TRIMTAB_NEXT_SECRET?.trim() ?? "";
  return { current, newest: next.length >= SHORTEST_SECRET ? next : current };
}
