import type { Child, FC } from "hono/jsx";
import { count, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { conversationLink } from "../scope.ts";
import { Alert, Card, Pager, Verbatim } from "../ui/basics.tsx";

const Side: FC<{ heading: Child; text: string | null }> = ({ heading, text }) => (
  <div class="pair">
    <p class="muted">{heading}</p>
    {text === null ? <p>This is no longer kept.</p> : <Verbatim text={text.toWellFormed()} />}
  </div>
);

export const fold: Page = {
  path: "/conversations/:conversationId/folds/:requestId",
  async render(visit) {
    const [{ id, ownerId, mode }, { items, nextCursor }] = await Promise.all([
      visit.call("GET /api/conversations/{conversationId}"),
      visit.call("GET /api/conversations/{conversationId}/folds/{requestId}", { cursor: visit.query.cursor }),
    ]);
    const shadow = mode === "shadow";
    return {
      title: "What a fold set aside",
      intro: ownerId !== visit.me.ownerId && "This belongs to a colleague, so the read is in the audit log.",
      tools: (
        <a class="button" href={conversationLink(visit, id, visit.params.requestId)}>
          Back to the conversation
        </a>
      ),
      body: (
        <>
          {shadow && (
            <Alert tone="info" title="This fold was only measured">
              The conversation ran in shadow mode, so the model was sent its whole history.
            </Alert>
          )}
          {items.map(({ ref, label, digest, original, originalLength }) => (
            <Card
              title={label ?? "Earlier turns"}
              aside={
                original !== null && (
                  <a href={visit.address("GET /api/originals/{ref}", { ref, ownerId })}>Plain text</a>
                )
              }
            >
              <div class="split">
                <Side
                  heading={
                    <>
                      What was replaced
                      {originalLength !== null && `: ${plural(originalLength, "character")}`}
                      {original &&
                        original.length !== originalLength &&
                        `, of which ${count(original.length)} are shown`}
                    </>
                  }
                  text={original}
                />
                <Side
                  heading={`What the model ${shadow ? "would have been" : "was"} sent instead`}
                  text={digest}
                />
              </div>
            </Card>
          ))}
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
};
