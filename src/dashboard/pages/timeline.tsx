import type { FC } from "hono/jsx";
import type { Answer } from "../../api/client.ts";
import { moment } from "../format.ts";
import type { Action, Page } from "../page.ts";
import { contentLink, reportLink, tagsQuery } from "../scope.ts";
import { stepsOf } from "../steps.ts";
import { Pager } from "../ui/basics.tsx";
import { Headline } from "../ui/figures.tsx";
import { Folds } from "../ui/folds.tsx";
import { Actions, Button } from "../ui/form.tsx";
import { Renewals } from "../ui/renewals.tsx";
import { RequestCharts, Requests } from "../ui/requests.tsx";
import { path, type Visit } from "../visit.ts";
import { Labels, nameOf } from "./conversations.tsx";

type Conversation = Answer<"GET /api/conversations/{conversationId}">;

const REQUESTS_PER_PAGE = 300;

function recordOutcome(solved: boolean | null, done: string): Action {
  return {
    done,
    run: (visit) => visit.call("PUT /api/conversations/{conversationId}/outcome", { body: { solved } }),
  };
}

const About: FC<{ visit: Visit; conversation: Conversation }> = ({ visit, conversation }) => {
  const { id, ownerName, keyName, client, models, startedAt, tags, sessionId } = conversation;
  const facts = [
    ownerName,
    keyName !== ownerName && keyName,
    client !== "other" && client,
    models.join(", then "),
    moment(startedAt, visit.timeZone),
  ];
  return (
    <>
      {facts.filter(Boolean).join(" · ")} · <code>{id}</code>
      <br />
      <Labels conversation={conversation} />
      {Object.entries(tags).map(([name, value]) => (
        <>
          {" · "}
          <a href={reportLink(visit, "/conversations", tagsQuery({ [name]: value }))}>
            {name}: {value}
          </a>
        </>
      ))}
      {sessionId && (
        <>
          {" · "}
          <a href={reportLink(visit, path`/conversations/sessions/${sessionId}`)}>The whole session</a>
        </>
      )}
    </>
  );
};

export const timeline: Page = {
  path: "/conversations/:conversationId",
  async render(visit) {
    const [conversation, { items, nextCursor }, folds] = await Promise.all([
      visit.call("GET /api/conversations/{conversationId}"),
      visit.list("GET /api/conversations/{conversationId}/requests", {
        limit: REQUESTS_PER_PAGE,
        containing: visit.query.request,
      }),
      visit.all("GET /api/conversations/{conversationId}/folds"),
    ]);
    const { solved, mode } = conversation;
    const shadow = mode === "shadow";
    const steps = stepsOf(items);
    return {
      title: nameOf(visit, conversation),
      intro: <About visit={visit} conversation={conversation} />,
      tools: visit.me.role !== "viewer" && (
        <Actions>
          {solved !== true && <Button action="solved">Mark solved</Button>}
          {solved !== false && <Button action="not-solved">Mark not solved</Button>}
          {solved !== null && <Button action="clear-outcome">Clear the outcome</Button>}
          <Button
            action="delete-conversation"
            confirm="Delete this conversation's originals, journal and requests for good? The same output also goes from its owner's other conversations. If its agent goes on, that starts a new conversation, and these originals are not stored again."
          >
            Delete
          </Button>
        </Actions>
      ),
      body: (
        <>
          <Headline figures={conversation} />
          {visit.query.request && !visit.query.cursor && conversation.requests > items.length && (
            <p class="muted">
              This is one page of a long conversation.{" "}
              <a href={visit.here({ request: "" })}>Go to its start</a>.
            </p>
          )}
          {items.length > 0 && <RequestCharts steps={steps} />}
          <Renewals figures={conversation} />
          {folds.length > 0 && (
            <Folds folds={folds} shadow={shadow} linkOf={(id) => contentLink(visit, path`/folds/${id}`)} />
          )}
          <Requests visit={visit} steps={steps} shadow={shadow} />
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
  actions: {
    solved: recordOutcome(true, "The outcome is recorded."),
    "not-solved": recordOutcome(false, "The outcome is recorded."),
    "clear-outcome": recordOutcome(null, "The outcome is cleared."),
    "delete-conversation": {
      done: "The conversation is deleted.",
      next: "/conversations",
      run: (visit) => visit.call("DELETE /api/conversations/{conversationId}"),
    },
  },
};
