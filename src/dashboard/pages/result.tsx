import type { FC } from "hono/jsx";
import { Refusal } from "../../refusal.ts";
import { count, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { conversationLink } from "../scope.ts";
import { Alert, Card, Empty, Verbatim } from "../ui/basics.tsx";
import type { Visit } from "../visit.ts";

/** A browser slows to a crawl on megabytes of text. The whole original is one link away. */
const MOST_CHARACTERS = 200_000;

/** The view that the link names, or else the first that the conversation made of this original. */
async function viewIdOf(visit: Visit): Promise<string | null | undefined> {
  if (visit.query.view) return visit.query.view;
  const requests = await visit.all("GET /api/conversations/{conversationId}/requests");
  return requests
    .filter(({ id }) => id === (visit.query.request ?? id))
    .flatMap(({ views }) => views)
    .find(({ ref }) => ref === visit.params.ref)?.viewId;
}

export const result: Page = {
  path: "/conversations/:conversationId/results/:ref",
  async render(visit) {
    const { id, ownerId, mode } = await visit.call("GET /api/conversations/{conversationId}");
    const viewId = await viewIdOf(visit);
    const found = await visit
      .call("GET /api/originals/{ref}/view", { ownerId, viewId })
      .catch((error: unknown) => {
        if (error instanceof Refusal && error.status === 404) return undefined;
        throw error;
      });
    // Without an id the API gives the latest view, which may be another turn's.
    const view = (viewId && found?.view) ?? null;
    const shadow = mode === "shadow";
    return {
      title: "Original and view",
      intro: (
        <>
          <code>{visit.params.ref}</code>
          {found &&
            ownerId !== visit.me.ownerId &&
            " belongs to a colleague, so this read is in the audit log."}
        </>
      ),
      tools: (
        <a class="button" href={conversationLink(visit, id, visit.query.request)}>
          Back to the conversation
        </a>
      ),
      body: found ? (
        <>
          {shadow && (
            <Alert tone="info" title="The model was sent the whole original">
              The conversation ran in shadow mode, so this view was only measured.
            </Alert>
          )}
          <div class="split">
            <Card
              title="What the tool returned"
              note={sizeOf(found.text)}
              aside={<a href={visit.address("GET /api/originals/{ref}", { ownerId })}>Plain text</a>}
            >
              <Beginning text={found.text} />
            </Card>
            <Card
              title={shadow ? "What the model would have been sent" : "What the model was sent"}
              note={view !== null && sizeOf(view)}
            >
              {view === null ? <NotKept folded={viewId === null} /> : <Beginning text={view} />}
            </Card>
          </div>
        </>
      ) : (
        <Card>
          <Empty title="This original is not stored">
            It has expired, was deleted, or was never kept. <a href={visit.link("/settings")}>Settings</a> say
            what is kept, and for how long.
          </Empty>
        </Card>
      ),
    };
  },
};

const NotKept: FC<{ folded: boolean }> = ({ folded }) =>
  folded ? (
    <Empty title="This view was never sent">
      A fold in the same request took its place. Open that fold to see it.
    </Empty>
  ) : (
    <Empty title="What this turn sent is no longer kept">
      The same output may have been shortened in another way elsewhere, so no other view is shown.
    </Empty>
  );

function sizeOf(text: string): string {
  const shown =
    text.length > MOST_CHARACTERS ? `, of which the first ${count(MOST_CHARACTERS)} are shown` : "";
  return plural(text.length, "character") + shown;
}

const Beginning: FC<{ text: string }> = ({ text }) => (
  <Verbatim text={text.slice(0, MOST_CHARACTERS).toWellFormed()} />
);
