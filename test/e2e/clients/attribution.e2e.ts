// Real agents appear under their repository and session, though nobody has set a tag.
import { expect, test } from "vitest";
import { CLIENTS } from "./clients.ts";
import { useRig } from "./rig.ts";

const REPO = "git.example.com/acme/shop";

const rig = useRig();
const latest = async () => (await rig.get("/api/conversations")).items[0];
const turnsOf = (name) => [{ calls: [CLIENTS[name].shell("echo built")] }, { text: "Done." }];

test("Codex, started by itself, appears under its repository with a title and a session", async () => {
  await rig.afterSetup("codex", "Fix the build.", turnsOf("codex"));
  const { items } = await rig.get("/api/usage/groups?by=tag:repo");
  expect(items).toMatchObject([{ id: REPO, requests: 2 }]);
  const { title, sessionId, sessionPart } = await latest();
  expect({ title, sessionPart }).toEqual({ title: "Fix the build.", sessionPart: "main" });
  expect((await rig.get(`/api/sessions/${sessionId}`)).totals.costUsd).toBe(items[0].costUsd);
});

test.each(Object.keys(CLIENTS))("%s under wrap appears under its repository and branch", async (name) => {
  await rig.session(name).start("Fix the tests.", turnsOf(name));
  expect(await latest()).toMatchObject({
    title: "Fix the tests.",
    tags: { repo: REPO, branch: "fix/build" },
  });
});

test("Claude Code's subagent is in its session's total", async () => {
  const input = {
    description: "Build",
    prompt: "Build it.",
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  await rig
    .session("claude")
    .start("Delegate.", [{ calls: [{ name: "Agent", input }] }, { text: "Built." }, { text: "Done." }]);
  const { totals, conversations } = await rig.get(`/api/sessions/${(await latest()).sessionId}`);
  expect(totals.requests).toBe(3);
  expect(conversations).toMatchObject([
    { sessionPart: "main", title: "Delegate." },
    { sessionPart: "subagent", title: "Build it." },
  ]);
});
