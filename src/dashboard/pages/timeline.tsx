import type { Child, FC } from "hono/jsx";
import type { Notice } from "../../metering/entry.ts";
import { MISS_ADVICE, NOTICE_TITLES } from "../../metering/reports/advice.ts";
import type { LedgerRequest } from "../../metering/reports/requests.ts";
import { REQUEST_DAYS } from "../../metering/retention.ts";
import { promptTokensOf } from "../../tokens/usage.ts";
import { compact, count, dollars, fineDollars, moment, percent, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card, Named, Pager, Saving, Table, type Tone } from "../ui/basics.tsx";
import { Chart, type Slot } from "../ui/charts.tsx";
import { conversationLink, Headline } from "../ui/figures.tsx";
import { Folds } from "../ui/folds.tsx";
import { Actions, Button, targetOf } from "../ui/form.tsx";
import { path } from "../visit.ts";
import { Labels } from "./conversations.tsx";

const REQUESTS_PER_PAGE = 300;

export const timeline: Page = {
  path: "/conversations/:conversationId",
  async render(visit) {
    const [conversation, { items, nextCursor }, folds] = await Promise.all([
      visit.call("GET /api/conversations/{conversationId}"),
      visit.list("GET /api/conversations/{conversationId}/requests", { limit: REQUESTS_PER_PAGE }),
      visit.all("GET /api/conversations/{conversationId}/folds"),
    ]);
    const { id, keyName, keyId, client, model, startedAt } = conversation;
    const mayRead = visit.me.role !== "viewer";
    const result = (ref: string, label: string): Child =>
      mayRead ? (
        <a href={conversationLink(visit, id) + path`/results/${ref}`}>{label}</a>
      ) : (
        <span>{label}</span>
      );
    return {
      title: `Conversation of ${moment(startedAt)}`,
      intro: (
        <>
          {[keyName ?? keyId, ...(client === "other" ? [] : [client]), model].join(" · ")} · <code>{id}</code>{" "}
          <Labels conversation={conversation} />
        </>
      ),
      tools: mayRead && (
        <Actions target={String(!conversation.solved)}>
          <Button action="outcome">{conversation.solved ? "Mark not solved" : "Mark solved"}</Button>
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
          {items.length > 0 && <Charts requests={items} />}
          {folds.length > 0 && <Folds folds={folds} shadow={conversation.mode === "shadow"} />}
          <Card
            title="Requests"
            note={mayRead && "Open a result to see the original beside what the model was sent."}
          >
            <Table
              rows={items}
              empty={`Single requests are kept for ${REQUEST_DAYS} days. Only this conversation's totals remain.`}
              columns={[
                {
                  head: "Turn",
                  cell: (row) => (
                    <Named name={<span id={row.id}>Turn {row.turn + 1}</span>} note={row.at.slice(11, 19)} />
                  ),
                },
                {
                  head: "What happened",
                  kind: "long",
                  cell: (row) => <Happenings request={row} result={result} />,
                },
                { head: "Context", kind: "number", cell: (row) => count(sentIn(row)) },
                {
                  head: "Cache reads",
                  kind: "number",
                  cell: ({ usage }) =>
                    percent(promptTokensOf(usage) ? usage.cacheRead / promptTokensOf(usage) : null),
                },
                { head: "Cost", kind: "number", cell: (row) => fineDollars(row.costUsd) },
                conversation.mode === "shadow"
                  ? { head: "Would save", kind: "number", cell: (row) => fineDollars(row.wouldSaveUsd) }
                  : {
                      head: "Saved",
                      kind: "number",
                      cell: (row) => <Saving usd={row.savedUsd} format={fineDollars} />,
                    },
              ]}
            />
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
  actions: {
    outcome: {
      done: "The outcome is recorded.",
      run: (visit, form) =>
        visit.call("PUT /api/conversations/{conversationId}/outcome", {
          body: { solved: targetOf(form) === "true" },
        }),
    },
    "delete-conversation": {
      done: "The conversation is deleted.",
      next: "/conversations",
      run: (visit) => visit.call("DELETE /api/conversations/{conversationId}"),
    },
  },
};

function sentIn({ mode, tokensBefore, tokensAfter }: LedgerRequest): number {
  return mode === "shadow" ? tokensBefore : tokensAfter;
}

const Charts: FC<{ requests: LedgerRequest[] }> = ({ requests }) => {
  const slots = requests.map(
    ({ id, turn, fold, miss, retrievals }): Slot => ({
      label: `Turn ${turn + 1}`,
      href: `#${id}`,
      marks: [
        ...(fold ? [`Fold: ${compact(fold.tokensRemoved)} tokens`] : []),
        ...(miss && miss.cause !== "fold" ? [`Miss: ${MISS_ADVICE[miss.cause].title}`] : []),
        ...(retrievals > 0 ? [`Retrievals: ${retrievals}`] : []),
      ],
    }),
  );
  return (
    <>
      <Chart
        title="Context size"
        note="Tokens in each request. F is a fold, M a cache miss and R a retrieval."
        unit="tokens"
        slots={slots}
        series={[
          { name: "Sent", paint: "spend", values: requests.map(sentIn) },
          { name: "Removed", paint: "saved", values: requests.map((one) => one.tokensBefore - sentIn(one)) },
        ]}
      />
      {requests.some(({ costUsd }) => costUsd !== null) && (
        <Chart
          title="Cost"
          note="A fold often loses money on its own turn, and has to earn it back on later ones."
          unit="dollars"
          slots={slots}
          series={[
            { name: "Cost", paint: "spend", values: requests.map((one) => one.costUsd) },
            { name: "Saved", paint: "saved", values: requests.map((one) => one.savedUsd) },
          ]}
        />
      )}
    </>
  );
};

const Happenings: FC<{ request: LedgerRequest; result(ref: string, label: string): Child }> = ({
  request,
  result,
}) => {
  const { views, fold, miss, retrievals, outcome, status, notices } = request;
  const line = (tone: Tone, label: string, text: Child): Child => (
    <li>
      <Badge tone={tone}>{label}</Badge> <div>{text}</div>
    </li>
  );
  const lines = [
    outcome === "failed" && line("bad", "failed", `Status ${status}`),
    outcome === "cancelled" && line("warn", "cancelled", "The client left before the end"),
    miss &&
      line(
        miss.cause === "gateway" ? "bad" : "warn",
        "miss",
        `${MISS_ADVICE[miss.cause].title} (${miss.place}): ${miss.lostUsd === null ? `${compact(miss.tokens)} tokens` : dollars(miss.lostUsd)}`,
      ),
    fold &&
      line(
        "info",
        "fold",
        <details>
          <summary>
            {plural(fold.calls, "call")} and {compact(fold.tokensRemoved)} tokens set aside
          </summary>
          <span class="badges">{fold.refs.map((ref) => result(ref, ref))}</span>
        </details>,
      ),
    retrievals > 0 && line("info", "retrieval", `The model asked for ${plural(retrievals, "original")}`),
    ...notices.map((notice) => line("warn", "notice", NOTICE_TITLES[notice as Notice])),
    ...views.map(({ ref, tool, compressor, lossy, tokensBefore, tokensAfter }) =>
      line(
        "good",
        compressor,
        <>
          {result(ref, `${tool} result`)}{" "}
          <span class="muted">
            {count(tokensBefore)} → {count(tokensAfter)} tokens{!lossy && ", lossless"}
          </span>
        </>,
      ),
    ),
  ].filter(Boolean);
  return lines.length > 0 ? <ul class="happenings">{lines}</ul> : null;
};
