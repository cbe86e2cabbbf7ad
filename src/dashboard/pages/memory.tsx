import type { Child, FC } from "hono/jsx";
import type { Answer } from "../../api/client.ts";
import { DEFAULT_PROJECT } from "../../memory/project.ts";
import type { Fact } from "../../memory/schema.ts";
import { type Field, valuesIn } from "../fields.ts";
import { compact, count, moment, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { Alert, Badge, Card, Empty, Named, Pager, Table } from "../ui/basics.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import type { Visit } from "../visit.ts";

const RECALL_DAYS = 30;
const MOST_SEARCHED = 40;

const FACT_FIELDS: Field[] = [
  {
    name: "text",
    label: "Fact",
    kind: "prose",
    required: true,
    help: "Every agent on the team can recall it.",
  },
  {
    name: "project",
    label: "Project",
    kind: "text",
    required: true,
    help: "A new name starts a new project.",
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

/** Each project has an index of its own. */
async function search(
  visit: Visit,
  projects: string[],
  query: string,
): Promise<Answer<"GET /api/memory/facts">> {
  const searched = [...new Set(projects)].slice(0, MOST_SEARCHED);
  const pages = await Promise.all(
    searched.map((project) => visit.call("GET /api/memory/facts", { project, query, limit: 20 })),
  );
  return { items: pages.flatMap(({ items }) => items), nextCursor: null };
}

export const memory: Page = {
  path: "/memory",
  nav: { group: "Knowledge", label: "Memory", roles: ["operator", "admin", "member"] },
  async render(visit) {
    const projects = await visit.all("GET /api/memory/projects");
    const largest = projects.toSorted((a, b) => b.facts - a.facts).map(({ name }) => name);
    const {
      project = largest.includes(DEFAULT_PROJECT) ? DEFAULT_PROJECT : (largest[0] ?? DEFAULT_PROJECT),
      query,
    } = visit.query;
    const [{ items, nextCursor }, { recall }, off] = await Promise.all([
      query ? search(visit, [project, ...largest], query) : visit.list("GET /api/memory/facts", { project }),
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
          <select name="project" aria-label="Project to show" data-submits>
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
            placeholder="Search all projects"
          />
          <button type="submit">Show</button>
        </form>
      ),
      body: (
        <>
          {off}
          <Card
            title={query && "Matches"}
            note={
              projects.length > MOST_SEARCHED
                ? `In ${project} and the largest other projects, ${MOST_SEARCHED} in all.`
                : "In every project."
            }
          >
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
                {
                  head: "Fact",
                  kind: "long",
                  cell: (fact) => <FactText fact={fact} timeZone={visit.timeZone} />,
                },
                { head: "Project", cell: (fact) => fact.project },
                {
                  head: "Saved by",
                  kind: "whole",
                  cell: (fact) => <Named name={fact.savedBy} note={fact.client} />,
                },
                { head: "When", cell: (fact) => moment(fact.savedAt, visit.timeZone) },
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
                values={{ project }}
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
      async run(visit, form) {
        const body = { ...valuesIn(form, FACT_FIELDS), client: "dashboard" };
        const { fact } = await visit.call("POST /api/memory/facts", { body });
        // The page that follows shows the project that the fact went to.
        Object.assign(visit.query, { project: fact.project, query: undefined });
      },
    },
    forget: {
      done: "The fact is forgotten.",
      run: (visit, form) => visit.call("DELETE /api/memory/facts/{id}", { id: targetOf(form) }),
    },
  },
};

const FactText: FC<{ fact: Fact; timeZone: string }> = ({
  fact: { id, text, supersededBy, expiresAt, timesSaved },
  timeZone,
}) => (
  <>
    <div>{supersededBy ? <s>{text}</s> : text}</div>
    <span class="badges muted">
      <code>{id}</code>
      {supersededBy && <Badge>superseded</Badge>}
      {timesSaved > 1 && <Badge>saved {count(timesSaved)} times</Badge>}
      {expiresAt && <span>expires {moment(expiresAt, timeZone)}</span>}
    </span>
  </>
);
