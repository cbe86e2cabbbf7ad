import type { Limiter } from "./limits/limiter.ts";
import type { Backlog } from "./metering/backlog.ts";

/** The Worker's bindings, secrets and variables. `npm run docs` copies the comments below into docs/reference.md. */
export interface Env {
  DB: D1Database;
  ORIGINALS: KVNamespace;
  /** Missing from a deployment that was made with `--no-analytics`. */
  TELEMETRY?: AnalyticsEngineDataset;
  JOURNAL: DurableObjectNamespace;
  LIMITER: DurableObjectNamespace<Limiter>;
  BACKLOG: DurableObjectNamespace<Backlog>;
  WARMER: DurableObjectNamespace;
  /** Secret. The operator's token, of at least 16 characters. */
  TRIMTAB_ADMIN_TOKEN?: string;
  /** Secret. Encrypts every tenant's data key, and has at least 16 characters. */
  TRIMTAB_SECRET?: string;
  /** Secret. The one that a rotation is moving to. Cloudflare cannot show the old one, so that stays put. */
  TRIMTAB_NEXT_SECRET?: string;
  /** The origin of every default upstream, in place of the providers' own. */
  TRIMTAB_DEFAULT_UPSTREAM?: string;
  /** `true`, or the comma-separated origins that may be used although they are not public HTTPS. */
  TRIMTAB_ALLOW_PRIVATE_UPSTREAMS?: string;
  /** Set by the local gateway, which runs in one place and so has no jurisdictions. Never deploy with it. */
  TRIMTAB_SINGLE_LOCATION?: string;
  /** The Cloudflare Access team's origin, such as `https://example.cloudflareaccess.com`. */
  TRIMTAB_ACCESS_TEAM?: string;
  /** The Access application's audience tag. */
  TRIMTAB_ACCESS_AUDIENCE?: string;
  /** Comma-separated e-mail addresses that sign on as the operator. */
  TRIMTAB_ACCESS_OPERATORS?: string;
}
