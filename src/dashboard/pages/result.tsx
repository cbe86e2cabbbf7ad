import type { FC } from "hono/jsx";
import { Refusal } from "../../refusal.ts";
import { count, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { Card, Empty, Verbatim } from "../ui/basics.tsx";
import { conversationLink } from "../ui/figures.tsx";

/** A browser slows to a crawl on megabytes of text. The whole original is one link away. */
const MOST_CHARACTERS = 200_000;

export const result: Page = {
  path: "/conversations/:conversationId/results/:ref",
  async render(visit) {
    const { id, ownerId } = await visit.call("GET /api/conversations/{conversationId}");
    const found = await visit.call("GET /api/originals/{ref}/view", { ownerId }).catch((error: unknown) => {
      if (error instanceof Refusal && error.status === 404) return undefined;
      throw error;
    });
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
        <a class="button" href={conversationLink(visit, id)}>
          Back to the conversation
        </a>
      ),
      body: found ? (
        <div class="split">
          <Card
            title="What the tool returned"
            note={sizeOf(found.text)}
            aside={<a href={visit.address("GET /api/originals/{ref}", { ownerId })}>Plain text</a>}
          >
            <Beginning text={found.text} />
          </Card>
          <Card title="What the model was sent" note={found.view !== null && sizeOf(found.view)}>
            {found.view === null ? (
              <Empty title="No view is stored">A result that was only folded away has none.</Empty>
            ) : (
              <Beginning text={found.view} />
            )}
          </Card>
        </div>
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

function sizeOf(text: string): string {
  const shown =
    text.length > MOST_CHARACTERS ? `, of which the first ${count(MOST_CHARACTERS)} are shown` : "";
  return plural(text.length, "character") + shown;
}

const Beginning: FC<{ text: string }> = ({ text }) => (
  <Verbatim text={text.slice(0, MOST_CHARACTERS).toWellFormed()} />
);
