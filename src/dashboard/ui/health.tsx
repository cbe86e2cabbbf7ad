// How an upstream is doing, and where its traffic really goes when it fails.
import type { FC } from "hono/jsx";
import type { Item } from "../../api/client.ts";
import { moment } from "../format.ts";
import { Happening } from "./basics.tsx";

type Upstream = Item<"GET /api/tenants/{tenantId}/upstreams">;

/** Whether it can be called without the caller's own credential. A server of the team's own may need none. */
const isReady = ({ credentialType, kind }: Upstream): boolean =>
  credentialType !== null || kind === "compatible";

export const Health: FC<{ upstream: Upstream; all: Upstream[]; timeZone: string }> = (props) => {
  const { upstream, all, timeZone } = props;
  const { outages, fallbacks = [] } = upstream;
  const ready = all.filter(isReady).map(({ name }) => name);
  const used = fallbacks.filter((name) => ready.includes(name));
  if (!isReady(upstream) && fallbacks.length + outages.length === 0) return null;
  return (
    <ul class="happenings">
      {outages.map(({ model, since, status }) => (
        <Happening tone="bad" label="failing">
          {model} has been failing since {moment(since, timeZone)}, last with{" "}
          {status ? `status ${status}` : "no response"}.
        </Happening>
      ))}
      {isReady(upstream) && outages.length === 0 && (
        <Happening tone="good" label="healthy">
          No model is known to be failing here.
        </Happening>
      )}
      {used.length > 0 &&
        (isReady(upstream) ? (
          <Happening tone="info" label="fallbacks">
            If it fails, requests go to {used.join(", then ")}.
          </Happening>
        ) : (
          <Happening tone="warn" label="unused">
            Its fallbacks are not used, because only traffic on a stored credential moves.
          </Happening>
        ))}
      {fallbacks
        .filter((name) => !ready.includes(name))
        .map((name) => (
          <Happening tone="warn" label="unused">
            The fallback {name} is passed over, because it{" "}
            {all.some((other) => other.name === name) ? "has no stored credential" : "has been removed"}.
          </Happening>
        ))}
    </ul>
  );
};
