// Spend by person, key, model or tag. Each row leads to the same report for that group alone.
import type { Child, FC } from "hono/jsx";
import type { Group } from "../../metering/reports/usage.ts";
import { reportQuery, tagsOf, tagsQuery } from "../scope.ts";
import type { Query, Visit } from "../visit.ts";
import { Card, Named, Segments, Table } from "./basics.tsx";
import { FIGURE_COLUMNS } from "./figures.tsx";

const FIRST_ROWS = 8;
const MOST_ROWS = 100;
const MOST_TAG_NAMES = 12;

const GROUPINGS = {
  owner: { head: "Person", filter: "ownerId" },
  key: { head: "Key", filter: "keyId" },
  model: { head: "Model", filter: "model" },
};

interface TableProps {
  visit: Visit;
  by: string;
  title: string;
  head: string;
  groups: Group[];
  filterOf(id: string): Query;
  children?: Child;
}

const GroupTable: FC<TableProps> = ({ visit, by, title, head, groups, filterOf, children }) => {
  const shown = groups.slice(0, visit.query.all === by ? MOST_ROWS : FIRST_ROWS);
  const isCut = visit.query.all !== by && shown.length < groups.length;
  return (
    <Card
      title={<span id={by}>{title}</span>}
      note={shown.length === MOST_ROWS && `The ${MOST_ROWS} costliest. The export has them all.`}
      aside={
        <span class="tools">
          {isCut && <a href={`${visit.here({ all: by })}#${by}`}>Show more</a>}
          <a
            href={visit.address("GET /api/usage/export", { ...reportQuery(visit), by })}
            aria-label={`Export ${title.toLowerCase()}`}
          >
            Export
          </a>
        </span>
      }
    >
      {children}
      <Table
        rows={shown}
        empty="No requests"
        columns={[
          {
            head,
            kind: "long",
            cell: ({ id, name, ownerName }) => {
              const link = <a href={visit.here(filterOf(id))}>{name}</a>;
              return by === "key" && ownerName !== name ? <Named name={link} note={ownerName} /> : link;
            },
          },
          ...FIGURE_COLUMNS,
        ]}
      />
    </Card>
  );
};

export const Groups: FC<{ visit: Visit; by: keyof typeof GROUPINGS; groups: Group[] }> = (props) => {
  const { head, filter } = GROUPINGS[props.by];
  return (
    <GroupTable
      {...props}
      title={`By ${head.toLowerCase()}`}
      head={head}
      filterOf={(id) => ({ [filter]: id })}
    />
  );
};

/** The groups of the tag that the address names, or else of the repository, costliest first. */
export async function tagGroupsOf(
  visit: Visit,
  names: string[],
): Promise<{ tag: string; groups: Group[] } | undefined> {
  const tag = [visit.query.tag, "repo"].find((name) => name && names.includes(name)) ?? names[0];
  if (!tag) return undefined;
  const groups = await visit.all("GET /api/usage/groups", { ...reportQuery(visit), by: `tag:${tag}` });
  return {
    tag,
    groups: groups.toSorted((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0) || b.requests - a.requests),
  };
}

export const TagGroups: FC<{ visit: Visit; names: string[]; tag: string; groups: Group[] }> = (props) => {
  const { visit, names, tag, groups } = props;
  const options = Object.fromEntries(names.slice(0, MOST_TAG_NAMES).map((name) => [name, name]));
  return (
    <GroupTable
      visit={visit}
      by={`tag:${tag}`}
      title="By tag"
      head={tag}
      groups={groups}
      filterOf={(id) => tagsQuery({ ...tagsOf(visit), [tag]: id })}
    >
      {names.length > 1 && (
        <div class="tools">
          <Segments visit={visit} name="tag" label="Tag" current={tag} options={options} />
        </div>
      )}
    </GroupTable>
  );
};
