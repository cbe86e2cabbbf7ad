import { plural } from "../format.ts";
import type { Page } from "../page.ts";
import { Card } from "../ui/basics.tsx";
import { Headline } from "../ui/figures.tsx";
import { ConversationTable } from "./conversations.tsx";

export const session: Page = {
  path: "/conversations/sessions/:sessionId",
  async render(visit) {
    const { id, totals, conversations } = await visit.call("GET /api/sessions/{sessionId}");
    const main = conversations.find(({ sessionPart }) => sessionPart === "main");
    return {
      title: main?.title ? `Session: ${main.title}` : "Session",
      intro: (
        <>
          One run of an agent, with its subagents and side requests · <code>{id}</code>
        </>
      ),
      body: (
        <>
          <Headline figures={totals} />
          <Card title={plural(conversations.length, "conversation")}>
            <ConversationTable
              visit={visit}
              rows={conversations}
              empty="The provider answered none of its requests"
            />
          </Card>
        </>
      ),
    };
  },
};
