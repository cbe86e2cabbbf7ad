import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";

/** What every stage of one request can use. */
export interface RequestContext {
  readonly id: string;
  readonly startedAt: number;
  readonly env: Env;
  /** Aborted when the client leaves. */
  readonly abort: AbortController;
  /** Runs work off the request's path. A failure is logged under the name given. */
  background(name: string, work: Promise<unknown>): void;
}

export type Runtime = Pick<ExecutionContext, "waitUntil">;

export function contextOf(request: Request, env: Env, runtime: Runtime): RequestContext {
  const abort = new AbortController();
  request.signal.addEventListener("abort", () => abort.abort());
  const id = `req_${crypto.randomUUID().replaceAll("-", "")}`;
  return {
    id,
    startedAt: Date.now(),
    env,
    abort,
    background: (name, work) =>
      runtime.waitUntil(work.catch((error) => log("error", name, { requestId: id, cause: causeOf(error) }))),
  };
}
