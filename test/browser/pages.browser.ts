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

const home = `/dashboard/tenants/${team.id}`;
const SECTIONS =
  "conversations misses holdout memory rules setup keys budgets upstreams policy settings audit";
const PAGES = {
  overview: home,
  ...Object.fromEntries(SECTIONS.split(" ").map((name) => [name, `${home}/${name}`])),
  timeline: `${home}/conversations/${team.foldedId}`,
  result: `${home}/conversations/${team.foldedId}/results/${ref}`,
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
  const { totals, byDay, byKey } = await get("/api/usage");
  expect(await text()).toContain(`$${totals.costUsd.toFixed(2)}`);
  expect(await text()).toContain(`$${totals.savedUsd.toFixed(2)}`);

  await page.getByRole("figure", { name: "Spend and saving" }).focus();
  await page.keyboard.press("Home");
  const readout = await page.locator(".readout").first().innerText();
  expect(Number(readout.match(/Spend: \$([\d.]+)/)[1])).toBeCloseTo(byDay[0].costUsd, 2);

  await follow(byKey[0].name);
  expect(await page.locator(".stat").first().innerText()).toContain(`${byKey[0].requests} requests`);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  expect((await download).suggestedFilename()).toMatch(/^trimtab-by-day-.*\.csv$/);
});

it("a timeline says what its fold has earned, and leads to what the fold set aside", async () => {
  const { page, card, follow } = await openTab(browser, gateway, team.key);
  const [fold] = (await get(`/api/conversations/${team.foldedId}/folds`)).items;
  await page.goto(PAGES.timeline);
  expect(await card("Folds").innerText()).toContain(dollars(fold.earnedUsd));
  await page.getByText("tokens set aside").first().click();
  await follow(fold.refs[0]);
  expect(await card("What the tool returned").innerText()).toContain("bash");
  expect(await card("What the model was sent").innerText()).toContain(`ref=${fold.refs[0]}`);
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
