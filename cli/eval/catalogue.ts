// A made-up company's MCP servers, for the tasks that need one tool among many, and for benchmarks.
import type { Tool } from "../../simulator/index.ts";

/** For each server, what it is, and for each thing that it holds: its name, what it is, and its fields. */
const SERVERS: Record<string, [about: string, ...things: [name: string, what: string, fields: string][]]> = {
  tracker: [
    "the issue tracker",
    ["issue", "a bug report or a piece of planned work", "title assignee priority labels"],
    ["sprint", "a fixed period of a team's work", "goal start_date end_date capacity"],
    ["comment", "a remark in the discussion under an issue", "issue_id body author mentions"],
    ["milestone", "a target date that groups issues", "title due_date owner progress"],
    ["board", "columns that show issues by their state", "title columns team swimlanes"],
  ],
  repos: [
    "the code host",
    ["pull_request", "a proposed change to the code, awaiting review", "title base head reviewers"],
    ["branch", "a named line of commits", "name from_commit protected upstream"],
    ["release", "a tagged version with its notes", "tag notes assets prerelease"],
    ["pipeline", "a run of the continuous integration jobs", "commit trigger variables runner"],
    ["webhook", "an address that is told about repository events", "url events secret active"],
  ],
  billing: [
    "the payment system",
    ["invoice", "a bill that was sent to a customer", "customer_id amount_cents currency due_date"],
    ["refund", "money that is returned for a charge", "charge_id amount_cents reason receipt"],
    ["subscription", "a customer's recurring plan", "customer_id plan seats renews_on"],
    ["coupon", "a code that gives a discount", "code percent_off expires_on max_uses"],
    [
      "payout",
      "a transfer of the balance to a bank account",
      "bank_account amount_cents arrival_date method",
    ],
  ],
  monitor: [
    "the monitoring service",
    ["alert", "a rule that fires when a metric crosses a threshold", "metric threshold window severity"],
    ["incident", "an outage and the response to it", "summary severity commander timeline"],
    ["dashboard", "a page of charts", "title panels refresh_seconds folder"],
    ["shift", "a period for which an engineer is on call", "engineer starts_at ends_at rotation"],
    ["probe", "a repeated check that an address is up", "url interval_seconds regions expected_status"],
  ],
  chat: [
    "the team chat",
    ["message", "a post in a channel or a thread", "channel text thread attachments"],
    ["channel", "a room for one topic", "name topic private members"],
    ["reaction", "an emoji on a message", "message_id emoji user skin_tone"],
    ["reminder", "a note that is delivered at a set time", "text deliver_at recipient repeat"],
    ["poll", "a question that members vote on", "question options anonymous closes_at"],
  ],
  crm: [
    "the sales database",
    ["contact", "a person at a customer", "full_name email phone company"],
    ["deal", "a sales opportunity and its stage", "company stage value close_date"],
    ["lead", "a prospect who has not been qualified", "source score owner campaign"],
    ["quote", "a priced offer to a customer", "deal_id line_items valid_until terms"],
    ["territory", "a region that a salesperson covers", "name countries representative target"],
  ],
  cloud: [
    "the cloud account",
    ["instance", "a virtual machine", "machine_type image zone disk_gb"],
    ["bucket", "a container of stored objects", "name region versioning encryption"],
    ["dns_record", "an entry in a domain's zone", "hostname record_type value ttl"],
    ["certificate", "a TLS certificate for a domain", "domain issuer expires_on auto_renew"],
    ["snapshot", "a backup of a disk at one moment", "disk_id retention_days label incremental"],
  ],
  wiki: [
    "the company wiki",
    ["page", "an article", "title body parent space"],
    ["space", "a team's collection of pages", "key name homepage visibility"],
    ["attachment", "a file that was uploaded to a page", "page_id filename media_type size"],
    ["template", "a layout from which new pages start", "name body variables category"],
    ["permission", "a right to view or edit", "subject level page_id inherited"],
  ],
  calendar: [
    "the shared calendar",
    ["event", "a meeting or an appointment", "title starts_at attendees location"],
    ["room", "a meeting room that can be booked", "name building seats equipment"],
    ["invitation", "a request to attend, and its answer", "event_id guest response note"],
    ["holiday", "a day on which an office is closed", "date country name half_day"],
    ["booking_link", "a page where outsiders choose a free slot", "slug duration buffer hosts"],
  ],
  people: [
    "the personnel system",
    ["employee", "a member of staff", "full_name department manager start_date"],
    ["leave", "time off for vacation or sickness", "employee_id first_day last_day kind"],
    ["expense", "a cost that an employee claims back", "employee_id amount_cents category receipt"],
    ["candidate", "an applicant for a job", "full_name role stage resume"],
    ["payslip", "a statement of one month's salary", "employee_id month gross deductions"],
  ],
};

const ACTIONS = {
  get: "Returns one THING by its id, with all of its fields and the time of its last change.",
  list: "Searches for THINGs that match every filter given, newest first, one page at a time.",
  create: "Adds a new THING and returns it with the id that it was given. Fields left out get defaults.",
  update: "Changes the given fields of an existing THING, and leaves the other fields as they are.",
};

const COMMON_PARAMETERS = {
  workspace: { type: "string", description: "The workspace to act in. By default, the caller's own." },
  fields: {
    type: "array",
    items: { type: "string" },
    description: "The fields to return for each record. By default, all but the largest are returned.",
  },
  format: {
    type: "string",
    enum: ["json", "markdown", "compact"],
    description: "How the answer is written. Choose compact when only names and ids are needed.",
  },
  request_id: {
    type: "string",
    description: "Any unique text. Repeating a call with it has no further effect.",
  },
};

const spaced = (name: string): string => name.replaceAll("_", " ");

function toolsOf(server: string, prefix: string): Tool[] {
  const [about, ...things] = SERVERS[server] ?? [""];
  return things.flatMap(([thing, what, fields]) =>
    Object.entries(ACTIONS).map(([action, does]) => {
      const own = fields.split(" ").map((field) => {
        const use = action === "list" ? "Matches only records with this" : "The record's";
        return [field, { type: "string", description: `${use} ${spaced(field)}, as ${about} shows it.` }];
      });
      const id = { type: "string", description: `The id of the ${spaced(thing)}.` };
      return {
        name: `${prefix}${action}_${thing}`,
        description:
          `${does.replace("THING", spaced(thing))} In ${about}, that is ${what}. ` +
          "The caller needs access to the workspace, and is refused with a reason otherwise. " +
          "Times are in UTC and in ISO 8601 form. Calls are limited to sixty a minute.",
        schema: {
          type: "object",
          properties: { id, ...Object.fromEntries(own), ...COMMON_PARAMETERS },
          required: action === "get" || action === "update" ? ["id"] : [],
          additionalProperties: false,
        },
      };
    }),
  );
}

/** Up to 200 tools, twenty from each server. A `suffix` makes the servers' names new to the gateway. */
export function catalogueOf(count: number, suffix = ""): Tool[] {
  return Object.keys(SERVERS)
    .flatMap((server) => toolsOf(server, `mcp__${server}${suffix}__`))
    .slice(0, count);
}
