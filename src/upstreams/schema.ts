import * as z from "zod";

export const UPSTREAM_KINDS = [
  "anthropic",
  "openai",
  "gemini",
  "azure",
  "bedrock",
  "vertex",
  "compatible",
] as const;
export type UpstreamKind = (typeof UPSTREAM_KINDS)[number];

/** These go into headers, where a line break would fail every request. */
const token = z
  .string()
  .trim()
  .max(8192)
  .regex(/^[!-~]+$/, "must be printable ASCII without spaces");

export const credentialSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("key"), key: token }),
  z.strictObject({
    type: z.literal("aws"),
    accessKeyId: token,
    secretAccessKey: token,
    sessionToken: token.optional(),
  }),
  z.strictObject({
    type: z.literal("service_account"),
    clientEmail: token,
    privateKey: z.string().min(1).max(8192),
    tokenUri: z.string().max(2000).optional(),
  }),
]);

export type Credential = z.infer<typeof credentialSchema>;

/** These choose which of a credential's accounts is billed, so they belong to whoever owns the credential. */
export const ACCOUNT_HEADERS = [
  "anthropic-workspace-id",
  "anthropic-user-profile-id",
  "openai-organization",
  "openai-project",
  "x-goog-user-project",
];

/** Portkey takes its next address from these, so a caller who may set them can have a stored key sent anywhere. */
export const isRoutingHeader = (name: string): boolean => /^x-portkey-[\w-]{1,60}$/.test(name);

export const accountHeadersSchema = z
  .record(z.string(), token)
  .refine(
    (headers) =>
      Object.keys(headers).every((name) => isRoutingHeader(name) || ACCOUNT_HEADERS.includes(name)),
    `may name only ${ACCOUNT_HEADERS.join(", ")}, and headers that begin with x-portkey-`,
  );

export interface Upstream {
  name: string;
  kind: UpstreamKind;
  /** Without a trailing slash. The client's path is appended. */
  baseUrl: string;
  credential: Credential | undefined;
  /** "none" for a provider without a prompt cache. */
  cache: "auto" | "none";
  /** Whether the provider takes OpenAI's `prompt_cache_key`. */
  acceptsCacheKey: boolean;
  region?: string;
  /** The Google Cloud project, which a fallback on Vertex needs for its paths. */
  project?: string;
  /** Other upstreams' names, in the order to try when this one fails. */
  fallbacks?: string[];
  /** What this upstream calls the models that it serves as a fallback. */
  models?: Record<string, string>;
  /** Sent with the stored credential, in place of the caller's. */
  accountHeaders?: z.infer<typeof accountHeadersSchema>;
}

/** What a tenant chose. The rest follows from the kind. */
export type UpstreamConfig = Pick<Upstream, "kind"> & Partial<Omit<Upstream, "name" | "credential">>;

export interface StoredUpstream {
  name: string;
  config: UpstreamConfig;
  credential: string | null;
}
