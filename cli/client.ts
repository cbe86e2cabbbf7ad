import { z } from "zod";
import { type Answer, ApiClient, type Input, type Route, type Subject } from "../src/api/client.ts";
import { Refusal } from "../src/refusal.ts";
import { codeOf, Failure, messageOf } from "./failure.ts";

const refusalSchema = z.object({ error: z.object({ code: z.string().optional(), message: z.string() }) });

/** The gateway's API over HTTP. Every way that a call can go wrong becomes a `Failure`. */
export class Client extends ApiClient {
  readonly url: string;
  readonly token: string;

  constructor(url: string, token: string, { subject = {} as Subject, timeoutSeconds = 120 } = {}) {
    // fetch would refuse it too, in a message that quotes the token.
    if (!/^[\x21-\x7e]*$/.test(token)) {
      throw new Failure("The key holds a space or an unusual character. Copy it again.", "usage");
    }
    super(async (method, address, body) => {
      const response = await fetch(url + address, {
        method,
        headers: {
          ...(token && { authorization: `Bearer ${token}` }),
          ...(body && { "content-type": "application/json" }),
        },
        body: JSON.stringify(body),
        redirect: "manual",
        signal: AbortSignal.timeout(timeoutSeconds * 1000),
      }).catch((error: Error) => {
        const cause = codeOf(error.cause) ?? messageOf(error.cause ?? error);
        throw new Failure(
          `Cannot reach a gateway at ${url} (${cause}). Start one with "trimtab serve", or set TRIMTAB_URL.`,
          "unreachable",
        );
      });
      if (!response.ok) throw await failureOf(url, response);
      return response;
    }, subject);
    this.url = url;
    this.token = token;
  }

  /** The same client, for calls about one tenant or key. */
  about(subject: Subject): Client {
    return new Client(this.url, this.token, { subject });
  }

  override call<R extends Route>(route: R, input?: Input<R>): Promise<Answer<R>> {
    return super.call(route, input).catch((error) => {
      if (error instanceof Failure || error instanceof Refusal) throw error;
      throw new Failure(`${this.url} did not answer in JSON. Is it the gateway's address?`);
    });
  }
}

async function failureOf(url: string, response: Response): Promise<Failure> {
  const { status, headers } = response;
  const kind = status === 401 || status === 403 ? "denied" : "failed";
  const refusal = refusalSchema.safeParse(await response.json().catch(() => undefined)).data?.error;
  if (refusal) return new Failure(refusal.message, kind, refusal.code);
  const location = headers.get("location")?.split("?")[0];
  const answer = location ? `redirects to ${location}` : `answered ${status}, and not as Trimtab does`;
  return new Failure(`${url} ${answer}. Check the address, and any firewall or Access rule on it.`, kind);
}
