import { gunzipSync, zstdDecompressSync } from "node:zlib";
import type { Position } from "./prefix.ts";
import { Rejection } from "./rejection.ts";
import { type Answer, NO_USAGE, type Seen, type Usage } from "./shape.ts";
import { routeOf } from "./wire/index.ts";
import type { Route } from "./wire/wire.ts";

export interface Incoming {
  method: string;
  /** With its query. */
  path: string;
  /** Names in lower case. */
  headers: Record<string, string>;
  bytes: Uint8Array;
}

/** The record of one request, and of what became of it. */
export class Exchange implements Incoming {
  readonly index: number;
  readonly at: number;
  readonly method: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly bytes: Uint8Array;
  readonly route: Route | undefined;
  /** The key, token or AWS access key id, from wherever the protocol puts it. */
  readonly credential: string;
  /** What the model saw. Absent when the body could not be read as a prompt. */
  seen: Seen | undefined;
  answer: Answer | undefined;
  status = 0;
  usage: Usage = NO_USAGE;
  usd = 0;
  /** Why the provider refused. An injected fault is not a rejection. */
  rejected: Rejection | undefined;
  /** The index of the longest earlier request that this one begins with. */
  extends: number | undefined;
  /** What precedes the last assistant turn is not a request that this account ever made. */
  edited = false;
  /** The caller left before the response had ended. */
  hungUp = false;

  constructor({ method, path, headers, bytes }: Incoming, index: number, at: number) {
    const url = new URL(`http://simulator${path}`);
    this.index = index;
    this.at = at;
    this.method = method;
    this.path = path;
    this.headers = headers;
    this.bytes = bytes;
    this.route = routeOf(method, url, headers);
    this.credential =
      headers["x-api-key"] ??
      headers["x-goog-api-key"] ??
      headers["api-key"] ??
      url.searchParams.get("key") ??
      /^Bearer (.+)|Credential=([^/]+)/i.exec(headers.authorization ?? "")?.findLast(Boolean) ??
      "";
  }

  /** The body, decompressed. */
  get text(): string {
    const encoding = this.headers["content-encoding"];
    const inflate = encoding === "gzip" ? gunzipSync : encoding === "zstd" ? zstdDecompressSync : undefined;
    return new TextDecoder().decode(inflate ? inflate(this.bytes) : this.bytes);
  }

  get json(): unknown {
    try {
      return JSON.parse(this.text);
    } catch (error) {
      throw new Rejection("invalid", `The request body is not valid JSON: ${(error as Error).message}`);
    }
  }

  /** Works out how this request relates to earlier ones. */
  trace(positions: Position[]): void {
    this.extends = positions.findLast(({ prefix }) => prefix.request !== undefined)?.prefix.request;
    const lastReply = positions.findLast(({ role }) => role === "assistant")?.message;
    if (lastReply === undefined) return;
    this.edited = positions.findLast(({ message }) => message < lastReply)?.prefix.request === undefined;
  }
}
