// The same request for another host of the same model. Only its envelope changes: the path, where the
// model is named, and how a stream is framed. The prompt's own bytes stay as they are.
import { parseObject } from "../json/exact.ts";
import { Json } from "../json/node.ts";
import { Patch } from "../json/patch.ts";
import { anthropic } from "../protocols/anthropic/index.ts";
import { FAILURE } from "../protocols/bedrock/event-stream.ts";
import { invokeClaude } from "../protocols/bedrock/invoke.ts";
import { present } from "../protocols/content.ts";
import type { Protocol } from "../protocols/protocol.ts";
import type { Upstream, UpstreamKind } from "./schema.ts";

export interface Addressed {
  /** With its query. */
  path: string;
  headers: Headers;
  body: Uint8Array;
}

/** A request as its client addressed it. */
export interface Origin {
  protocol: Protocol;
  kind: UpstreamKind;
  model: string;
  stream: boolean;
}

const CLAUDE_VERSIONS: Partial<Record<UpstreamKind, string>> = {
  bedrock: "bedrock-2023-05-31",
  vertex: "vertex-2023-10-16",
};

const renamedAt = ({ models = {} }: Upstream, model: string): string | undefined =>
  Object.hasOwn(models, model) ? models[model] : undefined;
const segment = (model: string): string => encodeURIComponent(model).replaceAll("%40", "@");

function vertexPath(
  path: string,
  { project, region }: Upstream,
  publisher: string,
  ending: string,
): string | undefined {
  const [, ownProject, ownRegion] = /\/projects\/([^/]+)\/locations\/([^/]+)/.exec(path) ?? [];
  const [id, location] = [project ?? ownProject, region ?? ownRegion];
  return (
    id && location && `/v1/projects/${id}/locations/${location}/publishers/${publisher}/models/${ending}`
  );
}

/** Nothing if the upstream does not serve this format, or lacks what its paths need. */
export function pathAt(
  to: Upstream,
  path: string,
  { protocol, kind, model, stream }: Origin,
): string | undefined {
  const name = segment(renamedAt(to, model) ?? model);
  const isRenamed = protocol.modelIn !== undefined && renamedAt(to, model) !== undefined;
  if (to.kind === kind && kind !== "vertex" && !isRenamed) return path;
  const route = `${protocol.name} ${to.kind}`;
  const [, action, query = ""] = /:(\w+)(\?.*)?$/.exec(path) ?? [];
  const openaiEnding = /\/(?:chat\/completions|responses(?:\/compact)?)(?=\/?(?:\?|$))/.exec(path)?.[0];
  const paths: Record<string, string | undefined> = {
    "anthropic anthropic": "/v1/messages",
    "anthropic compatible": "/v1/messages",
    "anthropic azure": "/anthropic/v1/messages",
    "anthropic bedrock": `/model/${name}/invoke${stream ? "-with-response-stream" : ""}`,
    "anthropic vertex": vertexPath(
      path,
      to,
      "anthropic",
      `${name}:${stream ? "streamRawPredict" : "rawPredict"}`,
    ),
    "converse bedrock": `/model/${name}/converse${stream ? "-stream" : ""}`,
    "gemini gemini": `/v1beta/models/${name}:${action}${query}`,
    "gemini vertex": vertexPath(path, to, "google", `${name}:${action}${query}`),
  };
  const openaiRoot =
    to.kind === "azure" ? "/openai/v1" : to.kind === "openai" || to.kind === "compatible" ? "/v1" : undefined;
  return paths[route] ?? (openaiEnding && openaiRoot && openaiRoot + openaiEnding);
}

/** Bedrock takes Claude's betas in the body, and every other host in a header. */
function moveBetas(patch: Patch, root: Json, headers: Headers, toBody: boolean): void {
  const inBody =
    root
      .get("anthropic_beta")
      ?.items()
      .map((beta) => beta.string()) ?? [];
  const betas = [...inBody, ...(headers.get("anthropic-beta")?.split(/\s*,\s*/) ?? [])].filter(Boolean);
  headers.delete("anthropic-beta");
  if (toBody && betas.length > 0) patch.set(root, "anthropic_beta", betas);
  else for (const node of present(root, "anthropic_beta")) patch.remove(node);
  if (!toBody && betas.length > 0) headers.set("anthropic-beta", betas.join(","));
}

function readdressClaude(
  patch: Patch,
  root: Json,
  headers: Headers,
  { kind }: Upstream,
  { stream }: Origin,
  model: string,
): void {
  const version = CLAUDE_VERSIONS[kind];
  // Bedrock has no top-level cache marker, so such a request goes uncached there.
  const refused =
    kind === "bedrock" ? ["model", "stream", "cache_control"] : [version ? "model" : "anthropic_version"];
  for (const node of present(root, ...refused)) patch.remove(node);
  patch.set(root, version ? "anthropic_version" : "model", version ?? model);
  if (stream && kind !== "bedrock") patch.set(root, "stream", true);
  if (!version && !headers.has("anthropic-version")) headers.set("anthropic-version", "2023-06-01");
  moveBetas(patch, root, headers, kind === "bedrock");
  headers.delete("accept");
}

/** `pathAt` must have found a path for it. */
export function readdress(request: Addressed, origin: Origin, to: Upstream): Addressed {
  const path = pathAt(to, request.path, origin) ?? request.path;
  const renamed = renamedAt(to, origin.model);
  if (to.kind === origin.kind && renamed === undefined) return { ...request, path };
  const root = Json.parse(request.body);
  const patch = new Patch(root);
  const headers = new Headers(request.headers);
  const model = renamed ?? origin.model;
  if (origin.protocol.name === "anthropic") readdressClaude(patch, root, headers, to, origin, model);
  else if (!/^(?:gemini|converse)$/.test(origin.protocol.name)) patch.set(root, "model", model);
  return { path, headers, body: patch.render() };
}

/** Whether the two hosts frame Claude's streams differently. */
export function framesDiffer({ protocol, kind }: Origin, to: Upstream): boolean {
  return protocol.name === "anthropic" && (kind === "bedrock") !== (to.kind === "bedrock");
}

/** A stream from another host, with each event in the frame that the client expects. */
export function reframe(response: Response, { protocol }: Origin, from: Upstream): Response {
  const host = from.kind === "bedrock" ? invokeClaude : anthropic;
  const split = host.framing.splitter();
  const events = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      for (const { name, data } of split(chunk)) {
        const type = parseObject<{ type?: string }>(data)?.type;
        const problem = {
          status: 503,
          code: "upstream_error",
          message: `The upstream "${from.name}" failed in mid-reply.`,
        };
        if (name === FAILURE) output.enqueue(protocol.errorEvent(problem));
        else if (type && type !== "ping") output.enqueue(protocol.framing.encode(type, data));
      }
    },
  });
  const headers = new Headers(response.headers);
  headers.set(
    "content-type",
    host === anthropic ? "application/vnd.amazon.eventstream" : "text/event-stream",
  );
  return new Response(response.body?.pipeThrough(events), { status: response.status, headers });
}
