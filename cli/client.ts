import { z } from "zod";
import { codeOf, Failure, messageOf } from "./failure.ts";

export interface Call {
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  timeoutSeconds?: number;
}

interface Page<T> {
  items: T[];
  nextCursor: string | null;
}

const refusalSchema = z.object({ error: z.object({ code: z.string().optional(), message: z.string() }) });

/** The gateway's API. Every way that a call can go wrong becomes a `Failure`. */
export class Client {
  readonly url: string;
  readonly token: string;

  constructor(url: string, token: string) {
    // fetch would refuse it too, in a message that quotes the token.
    if (!/^[\x21-\x7e]*$/.test(token)) {
      throw new Failure("The key holds a space or an unusual character. Copy it again.", "usage");
    }
    this.url = url;
    this.token = token;
  }

  /** A successful response, for answers that are not JSON. */
  async send(
    method: string,
    path: string,
    { query, body, timeoutSeconds = 120 }: Call = {},
  ): Promise<Response> {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const response = await fetch(url, {
      method,
      headers: {
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
      },
      body: JSON.stringify(body),
      redirect: "manual",
      signal: AbortSignal.timeout(timeoutSeconds * 1000),
    }).catch((error: Error) => {
      const cause = codeOf(error.cause) ?? messageOf(error.cause ?? error);
      throw new Failure(
        `Cannot reach a gateway at ${this.url} (${cause}). Start one with "trimtab serve", or set TRIMTAB_URL.`,
        "unreachable",
      );
    });
    if (!response.ok) throw await this.#failureOf(response);
    return response;
  }

  async json<T>(method: string, path: string, call?: Call): Promise<T> {
    const response = await this.send(method, path, call);
    try {
      return JSON.parse((await response.text()) || "{}");
    } catch {
      throw new Failure(`${this.url} did not answer in JSON. Is it the gateway's address?`);
    }
  }

  /** Every item of a paged list. */
  async list<T>(path: string, query: Call["query"] = {}): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | undefined;
    do {
      const page = await this.json<Page<T>>("GET", path, { query: { ...query, cursor } });
      items.push(...page.items);
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    return items;
  }

  async #failureOf(response: Response): Promise<Failure> {
    const { status, headers } = response;
    const kind = status === 401 || status === 403 ? "denied" : "failed";
    const refusal = refusalSchema.safeParse(await response.json().catch(() => undefined)).data?.error;
    if (refusal) return new Failure(refusal.message, kind, refusal.code);
    const location = headers.get("location")?.split("?")[0];
    const answer = location ? `redirects to ${location}` : `answered ${status}, and not as Trimtab does`;
    return new Failure(
      `${this.url} ${answer}. Check the address, and any firewall or Access rule on it.`,
      kind,
    );
  }
}

/** A template tag for API paths, which keeps each value inside its own segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  const dots = values.find((value) => /^\.{0,2}$/.test(value));
  if (dots !== undefined) throw new Failure(`"${dots}" is not a name or an id.`, "usage");
  return String.raw(parts, ...values.map(encodeURIComponent));
}
