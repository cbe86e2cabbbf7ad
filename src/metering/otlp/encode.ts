import { SpanKind, SpanStatusCode, TraceFlags } from "@opentelemetry/api";
import { millisToHrTime } from "@opentelemetry/core";
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { version } from "../../../package.json";
import type { Span } from "./spans.ts";

const KINDS = { server: SpanKind.SERVER, client: SpanKind.CLIENT, internal: SpanKind.INTERNAL };
const SERIALIZERS = { protobuf: ProtobufTraceSerializer, json: JsonTraceSerializer };

/** The body of an OTLP export. */
export function encode(
  encoding: keyof typeof SERIALIZERS,
  tenantId: string,
  spans: Span[],
): Uint8Array<ArrayBuffer> {
  const shared = {
    resource: resourceFromAttributes({
      "service.name": "trimtab",
      "service.version": version,
      "trimtab.tenant.id": tenantId,
    }),
    instrumentationScope: { name: "trimtab", version },
    ended: true,
    links: [],
    events: [],
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
  const readable = spans.map(({ traceId, spanId, parent, startedAt, endedAt, ...span }): ReadableSpan => {
    const trace = { traceId, traceFlags: TraceFlags.SAMPLED };
    return {
      ...shared,
      name: span.name,
      kind: KINDS[span.kind],
      spanContext: () => ({ ...trace, spanId }),
      parentSpanContext: parent && { ...trace, ...parent },
      startTime: millisToHrTime(startedAt),
      endTime: millisToHrTime(endedAt),
      duration: millisToHrTime(endedAt - startedAt),
      status: { code: span.failed ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
      attributes: Object.fromEntries(
        Object.entries(span.attributes).filter(([, value]) => value !== undefined),
      ),
    };
  });
  return new Uint8Array(SERIALIZERS[encoding].serializeRequest(readable) ?? []);
}
