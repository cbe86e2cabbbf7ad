import * as z from "zod";
import type { Env } from "../../env.ts";
import {
  type Collector,
  findCollector,
  noteResult,
  postSpans,
  removeCollector,
  saveCollector,
} from "../../metering/otlp/collector.ts";
import { newSpanId, newTraceId, type Span } from "../../metering/otlp/spans.ts";
import { guardAddress } from "../../tenancy/address.ts";
import { openJson, sealJson } from "../../tenancy/cipher.ts";
import { principalFor } from "../../tenancy/principal.ts";
import { ADMINS, audit, commit, endpoint, notFound } from "../endpoint.ts";
import { timeField, timeOf } from "../http/fields.ts";

const MOST_HEADERS = 10;
/** The gateway or the runtime sets these itself. */
const RESERVED_HEADERS = /^(?:host|connection|upgrade|transfer-encoding|content-.*|cf-.*)$/i;

const encodingField = z.enum(["protobuf", "json"]);

const headersField = z
  .record(
    z.string(),
    z
      .string()
      .trim()
      .max(4096)
      .regex(/^[ -~]+$/, "must be printable ASCII on one line"),
  )
  .refine((headers) => Object.keys(headers).length <= MOST_HEADERS, `must be at most ${MOST_HEADERS}`)
  .refine(
    (headers) =>
      Object.keys(headers).every((name) => /^[\w-]{1,100}$/.test(name) && !RESERVED_HEADERS.test(name)),
    "must have names of letters, digits and dashes, and cannot set the host, content or connection",
  );

const collectorSchema = z
  .object({
    origin: z.string().describe("The rest of the address is not shown, since it can hold a token."),
    headerNames: z.array(z.string()),
    encoding: encodingField,
    lastResult: z.string().nullable().describe("Such as `HTTP 200` or `No answer`."),
    lastResultSince: timeField.nullable(),
  })
  .meta({ id: "Collector" });

const shownSchema = z.object({ collector: collectorSchema.nullable() });

async function open(env: Env, tenantId: string, sealed: string): Promise<Collector> {
  return openJson((await principalFor(env, tenantId)).cipher, sealed);
}

async function show(env: Env, tenantId: string): Promise<z.infer<typeof shownSchema>> {
  const stored = await findCollector(env, tenantId);
  if (!stored) return { collector: null };
  const { url, headers, encoding } = await open(env, tenantId, stored.target);
  return {
    collector: {
      origin: new URL(url).origin,
      headerNames: Object.keys(headers),
      encoding,
      lastResult: stored.lastResult,
      lastResultSince: timeOf(stored.lastResultSince),
    },
  };
}

export const collector = [
  endpoint("PUT /api/tenants/{tenantId}/collector", {
    summary: "Send a span for each request and attempt to an OTLP/HTTP collector, in place of any other",
    roles: ADMINS,
    body: z.strictObject({
      url: z
        .string()
        .trim()
        .max(2000)
        .describe("As in OTEL_EXPORTER_OTLP_ENDPOINT: /v1/traces is added unless it ends in /traces."),
      headers: headersField.default({}),
      encoding: encodingField.default("protobuf"),
    }),
    response: shownSchema,
    async handle(c, { params: { tenantId }, body }) {
      const url = guardAddress(c.env, "url", body.url);
      const path = url.pathname.replace(/\/+$/, "");
      url.pathname = path.endsWith("/traces") ? path : `${path}/v1/traces`;
      const headers = Object.fromEntries(new Headers(body.headers));
      const { cipher } = await principalFor(c.env, tenantId);
      const sealed = await sealJson(cipher, { ...body, url: url.href, headers } satisfies Collector);
      const event = { tenantId, action: "collector.set", target: tenantId, detail: { origin: url.origin } };
      await commit(c, event, saveCollector(c.env, tenantId, sealed));
      return show(c.env, tenantId);
    },
  }),
  endpoint("GET /api/tenants/{tenantId}/collector", {
    summary: "Show the collector, and how it last answered",
    roles: ADMINS,
    response: shownSchema,
    handle: (c, { params }) => show(c.env, params.tenantId),
  }),
  endpoint("POST /api/tenants/{tenantId}/collector/test", {
    summary: "Send the collector one test span",
    roles: ADMINS,
    response: z.object({ delivered: z.boolean(), result: z.string(), traceId: z.string() }),
    async handle(c, { params: { tenantId } }) {
      const stored = await findCollector(c.env, tenantId);
      if (!stored) throw notFound("collector. Set one first");
      await audit(c, { tenantId, action: "collector.test", target: tenantId });
      const span: Span = {
        name: "trimtab test",
        kind: "internal",
        traceId: newTraceId(),
        spanId: newSpanId(),
        startedAt: Date.now(),
        endedAt: Date.now(),
        failed: false,
        attributes: {},
      };
      const target = await open(c.env, tenantId, stored.target);
      const { delivered, result } = await postSpans(c.env, tenantId, target, [span]);
      await noteResult(c.env, tenantId, stored.target, result);
      return { delivered, result, traceId: span.traceId };
    },
  }),
  endpoint("DELETE /api/tenants/{tenantId}/collector", {
    summary: "Stop sending spans",
    roles: ADMINS,
    handle: (c, { params: { tenantId } }) =>
      commit(c, { tenantId, action: "collector.delete", target: tenantId }, removeCollector(c.env, tenantId)),
  }),
];
