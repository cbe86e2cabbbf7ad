import type { FC } from "hono/jsx";
import { dayOf } from "../../days.ts";
import type { Group } from "../../metering/reports/usage.ts";
import { formatTags } from "../../tenancy/tags.ts";
import { calendarPeriods } from "../calendar.ts";
import { shortDay } from "../format.ts";
import { periodOf, ROLLING_PERIODS, reportQuery, rollingDaysOf, tagsOf, tagsQuery } from "../scope.ts";
import type { Query, Visit } from "../visit.ts";

/** The rolling periods, as links. */
export const ScopeTools: FC<{ visit: Visit }> = ({ visit }) => (
  <nav class="segments" aria-label="Period">
    {Object.entries(ROLLING_PERIODS).map(([days, label]) => (
      <a
        href={visit.here({ days, from: undefined, to: undefined })}
        aria-current={Number(days) === rollingDaysOf(visit) ? "true" : undefined}
      >
        {label}
      </a>
    ))}
  </nav>
);

/** What the filters can be set to in the period. */
export interface Choices {
  people: Group[];
  repos: Group[];
  /** The key that is chosen, if it had requests. */
  key: Group | undefined;
}

export async function choicesOf(visit: Visit): Promise<Choices> {
  const { from, to, keyId } = reportQuery(visit);
  const [people, repos, keys] = await Promise.all([
    visit.all("GET /api/usage/groups", { from, to, by: "owner" }),
    visit.all("GET /api/usage/groups", { from, to, by: "tag:repo" }),
    keyId ? visit.all("GET /api/usage/groups", { from, to, keyId, by: "key" }) : [],
  ]);
  return {
    people: people.toSorted((a, b) => a.name.localeCompare(b.name)),
    repos: repos.filter(({ id }) => id),
    key: keys[0],
  };
}

interface Props {
  visit: Visit;
  choices: Choices;
  /** The zone that this page's days are in. */
  timeZone: string;
  /** Filters of the page's own that are in force: a label for each, by parameter. */
  own?: Record<string, string | undefined>;
}

const ABSENT = "no requests in this period";

/** Each filter in force, with the change that removes it. */
function filtersOf({ visit, choices: { people, key }, timeZone, own = {} }: Props): [string, Query][] {
  const { ownerId, keyId, model } = visit.query;
  const { from, to } = periodOf(visit, timeZone);
  const labels = {
    ownerId: ownerId && `Person: ${people.find(({ id }) => id === ownerId)?.name ?? ABSENT}`,
    keyId: keyId && `Key: ${key ? [key.name, key.ownerName].filter(Boolean).join(", of ") : ABSENT}`,
    model: model && `Model: ${model}`,
    ...own,
  };
  const tags = Object.entries(tagsOf(visit));
  const filters: [string | undefined, Query][] = [
    [
      rollingDaysOf(visit) ? undefined : `${shortDay(from)} to ${shortDay(to)} ${to.slice(0, 4)}`,
      { from: "", to: "" },
    ],
    ...Object.entries(labels).map(([name, label]): [string | undefined, Query] => [label, { [name]: "" }]),
    ...tags.map(([name, value]): [string, Query] => [
      value ? `${name}: ${value}` : `No ${name} tag`,
      tagsQuery(Object.fromEntries(tags.filter(([other]) => other !== name))),
    ]),
  ];
  return filters.flatMap(([label, without]) => (label ? [[label, without]] : []));
}

/** Carries the rest of the page's address through a form that sets only `fields`. */
export const Kept: FC<{ visit: Visit; fields: string[] }> = ({ visit, fields }) => (
  <>
    {Object.entries(visit.query)
      .filter(([name]) => ![...fields, "cursor", "done"].includes(name))
      .map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
  </>
);

const Choice: FC<{ visit: Visit; name: string; label: string; all: string; groups: Group[] }> = (props) => {
  const chosen = props.visit.query[props.name];
  return (
    <div>
      <label for={`filter-${props.name}`}>{props.label}</label>
      <select id={`filter-${props.name}`} name={props.name}>
        <option value="">{props.all}</option>
        {props.groups.map(({ id, name }) => (
          <option value={id} selected={id === chosen}>
            {name}
          </option>
        ))}
        {chosen && !props.groups.some(({ id }) => id === chosen) && (
          <option value={chosen} selected>
            One with {ABSENT}
          </option>
        )}
      </select>
    </div>
  );
};

/** The filters in force, as links that remove them, and a form that sets the others. */
export const Filters: FC<Props> = (props) => {
  const { visit, choices, timeZone } = props;
  const dates = rollingDaysOf(visit) ? undefined : periodOf(visit, timeZone);
  const { repo: _, ...otherTags } = tagsOf(visit);
  const filters = filtersOf(props);
  return (
    <div class="filters">
      <details>
        <summary class="button">Dates and filters</summary>
        <form class="card" method="get">
          <Kept visit={visit} fields={["from", "to", "ownerId", "repo", "tags"]} />
          <nav class="tools" aria-label="Calendar periods">
            {Object.entries(calendarPeriods(dayOf(Date.now(), timeZone))).map(([label, period]) => (
              <a class="button" href={visit.here({ ...period, days: "" })}>
                {label}
              </a>
            ))}
            <span class="muted">Days are in {timeZone} here.</span>
          </nav>
          <div class="controls">
            <label>
              From <input type="date" name="from" value={dates?.from} />
            </label>
            <label>
              To <input type="date" name="to" value={dates?.to} />
            </label>
            {visit.me.role !== "member" && (
              <Choice visit={visit} name="ownerId" label="Person" all="Everyone" groups={choices.people} />
            )}
            <Choice visit={visit} name="repo" label="Repository" all="All" groups={choices.repos} />
            <label>
              Tags{" "}
              <input
                name="tags"
                value={formatTags(visit.query.repo ? otherTags : tagsOf(visit))}
                placeholder="team=search, pr=41"
              />
            </label>
            <button type="submit" class="primary">
              Apply
            </button>
          </div>
        </form>
      </details>
      {filters.map(([label, without]) => (
        <a class="button chip" href={visit.here(without)} title="Remove this filter">
          {label} ×
        </a>
      ))}
    </div>
  );
};
