import type { Child } from "hono/jsx";
import { RECIPES } from "../../recipes/index.ts";
import { routesOver, whoPays } from "../../recipes/route.ts";
import type { Visit } from "../visit.ts";
import { Alert, Card, Copyable, Segments } from "./basics.tsx";

export const KEY_PLACEHOLDER = "YOUR_TRIMTAB_KEY";

/** Each client's lasting settings, as `trimtab setup` prints them. */
export async function recipesCard(visit: Visit, title: string): Promise<Child> {
  const upstreams = await visit.all("GET /api/tenants/{tenantId}/upstreams");
  const { login = "" } = visit.query;
  const routes = routesOver(visit.url.origin, KEY_PLACEHOLDER, upstreams, {
    ownLogin: login === "own",
    hasOwnKey: true,
  });
  const anyStored = upstreams.some(({ credentialType }) => credentialType !== null);
  return (
    <Card
      title={title}
      note={
        <>
          Paste these settings, and there is nothing to install. Clients keep their own provider key or
          subscription, unless the tenant <a href={visit.link("/upstreams")}>stores a credential</a>.
        </>
      }
      aside={
        anyStored && (
          <Segments
            visit={visit}
            name="login"
            label="Who pays"
            current={login}
            options={{ "": "The team pays", own: "My own login" }}
          />
        )
      }
    >
      {Object.values(RECIPES).map((recipe, index) => (
        <details name="client" open={index === 0}>
          <summary>{recipe.title}</summary>
          <p>{recipe.providers.map(routes).map(whoPays).join(" ")}</p>
          {recipe.setup(routes).map(({ where, text, warning }) => (
            <>
              {warning && <Alert tone="warn" title={warning} />}
              <p class="muted">Add to {where}:</p>
              <Copyable text={text} />
            </>
          ))}
        </details>
      ))}
      <p class="muted">
        To try an agent for one run, clone Trimtab, set <code>TRIMTAB_URL</code> and <code>TRIMTAB_KEY</code>,
        and run <code>npm run trimtab -- wrap claude</code>.
      </p>
    </Card>
  );
}
