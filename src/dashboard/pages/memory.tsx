import type { Child, FC } from "hono/jsx";
import { DEFAULT_PROJECT } from "../../memory/project.ts";
import type { Fact } from "../../memory/schema.ts";
import { type Field, valuesIn } from "../fields.ts";
import { compact, count, moment, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { Alert, Badge, Card, Empty, Named, Pager, Table } from "../ui/basics.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import type { Visit } from "../visit.ts";

const RECALL_DAYS = 30;

const FACT_FIELDS: Field[] = [
  {
    name: "text",
    label: "Fact",
    kind: "prose",
    required: true,
    help: "Every agent on the team can recall it.",
  },
  { name: "supersedes", label: "Replaces", kind: "text", help: "The id of a fact that is no longer true." },
  { name: "expiresInDays", label: "Expires in (days)", kind: "number" },
];

/** A notice that an opt-in feature is off. What was stored earlier can still be reviewed. */
export async function offNotice(visit: Visit, feature: "memory" | "learn", title: string): Promise<Child> {
  const { effective } = await visit.call("GET /api/tenants/{tenantId}/settings");
  return effective[feature] ? null : (
    <Alert tone="info" title={title}>
      An admin can turn it on in <a href={visit.link("/settings")}>Settings</a>.
    </Alert>
  );
}

export const memory: Page = {
  path: "/memory",
  nav: { group: "Knowledge", label: "Memory", roles: ["operator", "admin", "member"] },
  async render(visit) {
    const projects = await visit.all("GET /api/memory/projects");
    const { project = projects[0]?.name ?? DEFAULT_PROJECT, query } = visit.query;
    const [{ items, nextCursor }, { recall }, off] = await Promise.all([
      visit.list("GET /api/memory/facts", { project, query }),
      visit.call("GET /api/usage/tools", { days: RECALL_DAYS }),
      offNotice(visit, "memory", "Memory is off"),
    ]);
    const choices = projects.some(({ name }) => name === project)
      ? projects
      : [{ name: project, facts: 0 }, ...projects];
    return {
      title: "Memory",
      intro: `Facts that agents share. In ${RECALL_DAYS} days, ${plural(recall.calls, "recall")} put ${compact(recall.tokensOut)} tokens into context.`,
      tools: (
        <form class="actions">
          <select name="project" aria-label="Project">
            {choices.map(({ name, facts }) => (
              <option value={name} selected={name === project}>
                {name} ({count(facts)})
              </option>
            ))}
          </select>
          <input
            type="search"
            name="query"
            value={query}
            aria-label="Search the facts"
            placeholder="Search"
          />
          <button type="submit">Show</button>
        </form>
      ),
      body: (
        <>
          {off}
          <Card>
            <Table
              rows={items}
              empty={
                query ? (
                  "No fact matches"
                ) : (
                  <Empty title="No facts yet">Agents save them with trimtab_remember.</Empty>
                )
              }
              columns={[
                { head: "Fact", kind: "long", cell: (fact) => <FactText fact={fact} /> },
                { head: "Saved by", cell: (fact) => <Named name={fact.savedBy} note={fact.client} /> },
                { head: "When", cell: (fact) => moment(fact.savedAt) },
                {
                  head: "Actions",
                  kind: "actions",
                  cell: ({ id }) => (
                    <Actions target={id}>
                      <Button action="forget" confirm="Forget this fact, for everyone?">
                        Forget
                      </Button>
                    </Actions>
                  ),
                },
              ]}
            />
            {!off && visit.me.role !== "operator" && (
              <Folded
                title="New fact"
                action="remember"
                target={project}
                submit="Remember"
                fields={FACT_FIELDS}
              />
            )}
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
  actions: {
    remember: {
      done: "The fact is remembered.",
      run: (visit, form) =>
        visit.call("POST /api/memory/facts", {
          body: { ...valuesIn(form, FACT_FIELDS), project: targetOf(form), client: "dashboard" },
        }),
    },
    forget: {
      done: "The fact is forgotten.",
      run: (visit, form) => visit.call("DELETE /api/memory/facts/{id}", { id: targetOf(form) }),
    },
  },
};

const FactText: FC<{ fact: Fact }> = ({ fact: { id, text, supersededBy, expiresAt, timesSaved } }) => (
  <>
    <div>{supersededBy ? <s>{text}</s> : text}</div>
    <span class="badges muted">
      <code>{id}</code>
      {supersededBy && <Badge>superseded</Badge>}
      {timesSaved > 1 && <Badge>saved {count(timesSaved)} times</Badge>}
      {expiresAt && <span>expires {moment(expiresAt)}</span>}
    </span>
  </>
);
