// Every page, in light, dark and on a phone. SCREENSHOTS=DIR also saves a picture of each.
import { join } from "node:path";
import axe from "axe-core";
import { afterAll, describe, expect, it } from "vitest";
import { startSimulator } from "../../simulator/index.ts";
import { dollars } from "../../src/dashboard/format.ts";
import { startGateway } from "../support/gateway.ts";
import { launchChromium, openTab } from "./chromium.ts";
import { playMonth, script } from "./traffic.ts";

const browser = await launchChromium();
const sim = await startSimulator({ reply: script, keep: 1 });
const gateway = await startGateway({ upstream: sim.url });
afterAll(() => Promise.all([browser.close(), gateway.stop(), sim.stop()]));
const team = await playMonth(gateway, sim);

const get = async (path) => (await gateway.api("GET", path, { token: team.key })).body;
const { items: turns } = await get(`/api/conversations/${team.foldedId}/requests`);
const { ref } = turns.flatMap(({ views }) => views).find(({ lossy }) => lossy);

const [fold] = (await get(`/api/conversations/${team.foldedId}/folds`)).items;
const inSession = (await get("/api/conversations")).items.find(({ sessionId }) => sessionId);

const home = `/dashboard/tenants/${team.id}`;
const SECTIONS =
  "conversations misses tools holdout memory rules setup keys budgets upstreams monitoring policy settings audit";
const PAGES = {
  overview: home,
  ...Object.fromEntries(SECTIONS.split(" ").map((name) => [name, `${home}/${name}`])),
  timeline: `${home}/conversations/${team.foldedId}`,
  moved: `${home}/conversations/${team.movedId}`,
  result: `${home}/conversations/${team.foldedId}/results/${ref}`,
  fold: `${home}/conversations/${team.foldedId}/folds/${fold.requestId}`,
  session: `${home}/conversations/sessions/${inSession.sessionId}`,
  tagged: `${home}/conversations/${inSession.id}`,
  filtered: `${home}/conversations?search=test+fails&ownerId=${inSession.ownerId}&repo=${inSession.tags.repo}&days=90`,
  key: `${home}/keys/${team.callers[0].keyId}`,
  person: `${home}/keys/people/${team.callers[0].ownerId}`,
  empty: "/dashboard/tenants/local",
  tenants: "/dashboard/tenants",
  deployment: "/dashboard/deployment",
  "operator-audit": "/dashboard/audit",
  "sign-in": "/dashboard/sign-in",
  missing: `${home}/conversations/none`,
};
const LOOKS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  phone: { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true },
};

describe.each(Object.keys(LOOKS))("in %s", async (look) => {
  const admin = await openTab(browser, gateway, team.key, LOOKS[look]);
  const operator = await openTab(browser, gateway, gateway.admin, LOOKS[look]);

  it.each(Object.keys(PAGES))(
    "%s fits its window, is accessible and keeps to the security policy",
    async (name) => {
      const { page, problems, text } = PAGES[name].startsWith(home) ? admin : operator;
      expect((await page.goto(PAGES[name])).status()).toBe(name === "missing" ? 404 : 200);
      expect(problems).toEqual([]);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${look}.png`), fullPage: true });
      // Taking a picture injects a style sheet, which the policy rightly refuses.
      problems.length = 0;

      await page.evaluate(() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
      });
      expect(await text()).not.toMatch(/undefined|NaN|\[object/);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(page.viewportSize().width);
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
      expect(
        violations.flatMap(({ id, nodes }) => nodes.slice(0, 2).map(({ html }) => `${id}: ${html}`)),
      ).toEqual([]);
    },
  );
});

it("the overview shows the API's figures, and its chart can be read by keyboard", async () => {
  const { page, text, follow } = await openTab(browser, gateway, team.key);
  const { totals, byDay, byOwner } = await get("/api/usage");
  expect(await text()).toContain(`$${totals.costUsd.toFixed(2)}`);
  expect(await text()).toContain(`$${totals.savedUsd.toFixed(2)}`);
  expect(await text()).toContain(
    `At API prices they would have cost ${dollars(totals.subscriptionValueUsd)}`,
  );

  await page.getByRole("figure", { name: "Spend and saving" }).focus();
  await page.keyboard.press("Home");
  const readout = await page.locator(".readout").first().innerText();
  expect(Number(readout.match(/Spend: \$([\d.]+)/)[1])).toBeCloseTo(byDay[0].costUsd, 2);

  await follow(byOwner[0].name);
  expect(await page.locator(".stat").first().innerText()).toContain(`${byOwner[0].requests} requests`);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  expect((await download).suggestedFilename()).toMatch(/^trimtab-by-day-.*\.csv$/);
});

it("a timeline says what its fold has earned, and leads to what the fold set aside", async () => {
  const { page, card, text } = await openTab(browser, gateway, team.key);
  await page.goto(PAGES.timeline);
  expect(await card("Folds").innerText()).toContain(dollars(fold.earnedUsd));
  await card("Folds").getByRole("link").first().click();
  await page.waitForURL(/\/folds\//);
  expect(await text()).toMatch(/What was replaced.*What the model was sent instead.*ref=r\d+/s);
});

it("a lead finds one person's work in one repository, with times in their own zone", async () => {
  expect((await get("/api/usage")).byOwner.length).toBeGreaterThanOrEqual(20);
  expect((await get("/api/conversations?limit=1000")).items.length).toBeGreaterThanOrEqual(500);
  const { page, press, follow, text } = await openTab(browser, gateway, team.key, {
    timezoneId: "Asia/Tokyo",
  });
  await page.getByText("Dates and filters").click();
  await follow("This month");
  await page.getByText("Dates and filters").click();
  await page.getByLabel("Person", { exact: true }).selectOption({ label: inSession.ownerName });
  await page.getByLabel("Repository").selectOption(inSession.tags.repo);
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, "filters-open.png") });
  await press("Apply");
  await follow("Conversations");
  await page.getByLabel("Search", { exact: true }).fill(inSession.title.slice(0, 30));
  await press("Search");
  expect(await text()).toContain(`Person: ${inSession.ownerName}`);
  expect(await text()).toContain("GMT+9");
  await follow(inSession.title);
  await follow("The whole session");
  expect(await text()).toMatch(/3 requests.*2 conversations.*subagent/s);
});

it("a timeline shows a pause that renewals bridged, and the attempts of a request that moved", async () => {
  const { page, card } = await openTab(browser, gateway, team.key);
  await page.goto(PAGES.timeline);
  expect(await card("Requests").innerText()).toMatch(
    /kept the cache warm.*Resumed after 12 min\. Renewals avoided/s,
  );
  await page.goto(PAGES.moved);
  expect(await card("Requests").innerText()).toMatch(/Moved to another upstream.*status 529\) → spare \(\$/s);
});

it("a learned rule shows its evidence, and can be reworded and rejected", async () => {
  const { page, press, follow, text } = await openTab(browser, gateway, team.key);
  await follow("Learned rules");
  await follow("Read the evidence");
  expect(await text()).toContain("python: command not found");
  await page.getByText("Edit", { exact: true }).first().click();
  await page.getByLabel("Rule", { exact: true }).first().fill("Call python3, never python.");
  await press("Save and approve");
  expect((await get("/api/rules?status=approved")).items).toMatchObject([
    { text: "Call python3, never python." },
  ]);
  await press("Reject");
  expect((await get("/api/rules?status=rejected")).items).toHaveLength(1);
});
