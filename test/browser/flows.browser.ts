import { afterAll, expect, it } from "vitest";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { startGateway } from "../support/gateway.ts";
import { startReceiver } from "../support/receiver.ts";
import { launchChromium, openTab } from "./chromium.ts";

const browser = await launchChromium();
const sim = await startSimulator({
  reply: ({ turn }) =>
    turn === 0 ? { calls: [{ name: "bash", input: { command: "npm test" } }] } : { text: "Done." },
});
const gateway = await startGateway({ upstream: sim.url });
afterAll(() => Promise.all([browser.close(), gateway.stop(), sim.stop()]));

const converse = (key, output = "ok") =>
  new Agent({ protocol: "anthropic", baseUrl: gateway.url, key, run: () => output }).say(crypto.randomUUID());
const stored = async (tenant, what) => (await gateway.api("GET", `/api/tenants/${tenant.id}/${what}`)).body;

async function newAdmin(fields = {}, options = {}) {
  const tenant = await gateway.newTenant(fields);
  return { tenant, ...(await openTab(browser, gateway, tenant.key, options)) };
}

it("signing in by keyboard leads to the page that was asked for, with a cookie that no script can read", async () => {
  const { page, context, press, text } = await openTab(browser, gateway);
  const enter = async (token) => {
    await page.locator("input:focus").waitFor();
    await page.keyboard.type(token);
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  };
  await page.goto("/dashboard/tenants/local/keys");
  await enter("wrong");
  expect(await text()).toContain("neither a Trimtab key");
  await enter(gateway.key);
  expect(await page.title()).toBe("Keys · Trimtab");
  const session = (await context.cookies()).find(({ name }) => name === "trimtab_session");
  expect(session).toMatchObject({ httpOnly: true, sameSite: "Strict" });

  await press("Sign out");
  await page.goto("/dashboard/tenants/local/keys");
  expect(await page.title()).toBe("Sign in · Trimtab");
});

it("the first-run page gives settings to copy, notices the first request and offers a holdout", async () => {
  const { tenant, page, press, card, text, problems } = await newAdmin(
    {},
    { permissions: ["clipboard-read", "clipboard-write"] },
  );
  expect(await text()).toContain("No request has arrived yet");
  await card("2. Point the client here").getByRole("button", { name: "Copy" }).first().click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain(
    `"ANTHROPIC_BASE_URL": "${gateway.url}"`,
  );
  await page.getByLabel("Paste it here").fill(` ${tenant.key} `);
  expect(await text()).toContain(`x-trimtab-key: ${tenant.key}"`);

  await converse(tenant.key);
  await page.getByText("Requests are arriving").waitFor();
  await press("Use balanced with a holdout");
  expect((await stored(tenant, "policy")).overrides).toEqual({ mode: "balanced", holdoutShare: 0.2 });
  expect(problems).toEqual([]);
});

it("a result opens as text beside its view, whatever it holds, and its conversation can be deleted", async () => {
  const { tenant, page, follow, press, card, text, problems } = await newAdmin({
    policy: { mode: "balanced" },
  });
  const passes = Array.from({ length: 300 }, (_, n) => ` ✓ test/case-${n}.test.ts (3 tests) ${n}ms`).join(
    "\n",
  );
  const output = `\n</code></pre><img src=x onerror=alert(1)><script>alert(2)</script> &amp;\n${passes}\n\n Tests  900 passed (900)`;
  await converse(tenant.key, output);
  await gateway.settled();

  await page.goto(`/dashboard/tenants/${tenant.id}/conversations`);
  await page.locator("tbody a").click();
  await page.getByRole("heading", { name: "Context size" }).waitFor();
  await follow("bash result");
  expect(await card("What the tool returned").locator("pre").textContent()).toBe(output);
  expect(await card("What the model was sent").locator("pre").textContent()).toBe(sim.seen.latest[0].text);
  expect(await page.locator("main img, main script").count()).toBe(0);

  await follow("Back to the conversation");
  await press("Delete");
  expect(await text()).toMatch(/The conversation is deleted.*No conversations/s);
  expect(problems).toEqual([]);
});

it("a key is shown once, works, takes a budget, and is revoked, all in the audit log", async () => {
  const { tenant, page, follow, press, card, text } = await newAdmin();
  await follow("Keys");
  await page.getByText("New key").click();
  await page.getByLabel("Name", { exact: true }).fill("<b>nightly</b>");
  await press("Create key");
  const key = await page.locator(".alert pre").innerText();
  await converse(key);
  await page.reload();
  expect(await text()).not.toContain(key);
  expect((await stored(tenant, "keys")).items).toHaveLength(2);

  await follow("<b>nightly</b>");
  await page.getByLabel("Monthly budget").fill("12.5");
  await press("Save", card("Terms"));
  expect(await text()).toContain("Of $12.50");
  await press("Revoke");
  await expect(converse(key)).rejects.toMatchObject({ status: 401 });
  await follow("Audit log");
  expect(await text()).toMatch(/key\.revoke.*key\.update.*Monthly budget \(\$\): 12\.5.*key\.create/s);
});

it("a policy saves only what was changed, and a refusal keeps what was typed", async () => {
  const { tenant, page, follow, press, card, text } = await newAdmin();
  await follow("Policy");
  await page.getByLabel("Protected paths").fill("docs/**\n\n *.md ");
  await page.getByLabel("Holdout share").fill("7");
  await page.getByLabel("Fold old history").uncheck();
  await press("Save", card("Policy"));
  expect(await text()).toMatch(/That did not work.*Holdout share must be at most/s);

  await page.getByLabel("Holdout share").fill("0.1");
  await press("Save", card("Policy"));
  const overrides = { holdoutShare: 0.1, folds: false, protectedPaths: ["docs/**", "*.md"] };
  expect((await stored(tenant, "policy")).overrides).toEqual(overrides);
  await press("Reset to inherited");
  expect((await stored(tenant, "policy")).overrides).toEqual({});

  await page.getByLabel("Paused", { exact: true }).check();
  await press("Save", card("Pause"));
  expect(await text()).toContain("Rewriting is paused");
});

it("a stored credential is used and never shown again, with scripts off", async () => {
  const { tenant, page, follow, press, card } = await newAdmin({}, { javaScriptEnabled: false });
  await follow("Upstreams");
  await card("anthropic").getByText("Edit", { exact: true }).click();
  await card("anthropic").getByLabel("Provider key").fill("made-up-provider-key");
  await press("Save", card("anthropic"));
  expect(await card("anthropic").innerText()).toContain("Credential stored");
  expect(await page.content()).not.toContain("made-up-provider-key");
  await converse(tenant.key);
  expect(sim.last.credential).toBe("made-up-provider-key");
});

it("a fact shows who saved it and from where, and can be found and forgotten", async () => {
  const { page, follow, press, text } = await newAdmin({ settings: { memory: true } });
  await follow("Memory");
  await page.getByText("New fact").click();
  await page.getByLabel("Fact", { exact: true }).fill("Deploys need the <i>release</i> role.");
  await press("Remember");
  await page.getByLabel("Search the facts").fill("deploys");
  await press("Show");
  expect(await text()).toMatch(/Deploys need the <i>release<\/i> role\..*admin\s+dashboard/s);
  await press("Forget");
  expect(await text()).toContain("No fact matches");
});

it("a link on another site opens the page for someone who is signed in, and the form for anyone else", async () => {
  const { tenant, page, press } = await newAdmin();
  const chat = await startReceiver();
  chat.answer.headers = { "content-type": "text/html" };
  chat.answer.body = `<a href="${gateway.url}/dashboard/tenants/${tenant.id}/keys">Look</a>`;
  const arrive = async (heading) => {
    await page.goto(chat.url.replace("127.0.0.1", "localhost"));
    await page.getByRole("link").click();
    await page.getByRole("heading", { name: heading, exact: true }).waitFor();
    return new URL(page.url()).pathname;
  };
  expect(await arrive("Keys")).toMatch(/\/keys$/);
  await press("Sign out");
  expect(await arrive("Sign in")).toBe("/dashboard/sign-in");
  await chat.stop();
});

it("a double click on a slow network makes one key, and shows its secret", async () => {
  const { tenant, page, follow } = await newAdmin();
  await follow("Keys");
  await page.getByText("New key").click();
  await page.getByLabel("Name", { exact: true }).fill("nightly");
  // The second click comes after the key has been made, and before the answer reaches the page.
  const [made, clicked] = [Promise.withResolvers(), Promise.withResolvers()];
  // A page that is navigating cannot be scripted from outside, so it signals by loading images.
  await page.route("**/key-made", (route) => made.promise.then(() => route.abort()));
  await page.route("**/clicked-again", (route) => route.abort().finally(clicked.resolve));
  await page.route("**/keys", async (route) => {
    const response = await route.fetch();
    made.resolve();
    await clicked.promise;
    await route.fulfill({ response }).catch(() => {});
  });
  await page.getByRole("button", { name: "Create key" }).evaluate((button) => {
    const onerror = () => {
      button.click();
      new Image().src = "/clicked-again";
    };
    Object.assign(new Image(), { onerror, src: "/key-made" });
    button.click();
  });
  expect(await page.locator(".alert pre").innerText()).toMatch(/^tt_/);
  expect((await stored(tenant, "keys")).items).toHaveLength(2);
});

it("saving one form asks before it abandons changes in another", async () => {
  const { tenant, page, press, card } = await newAdmin();
  const questions = [];
  page.on("dialog", (dialog) => questions.push(dialog.message()));
  await page.goto(`/dashboard/tenants/${tenant.id}/keys/${tenant.keyId}`);
  await page.getByLabel("Paused", { exact: true }).check();
  await press("Save", card("Terms"));
  expect(questions).toEqual([expect.stringContaining("will not be saved")]);
});

it("a fact goes to the project that was picked, without pressing Show", async () => {
  const { tenant, page, follow, press } = await newAdmin({ settings: { memory: true } });
  const facts = (method, query, body?) =>
    gateway.api(method, `/api/memory/facts${query}`, { token: tenant.key, body });
  for (const project of ["api", "default"]) await facts("POST", "", { text: "Tests run nightly", project });
  await follow("Memory");
  await Promise.all([page.waitForEvent("load"), page.getByLabel("Project to show").selectOption("api")]);
  await page.getByText("New fact").click();
  await page.getByLabel("Fact", { exact: true }).fill("Routes are versioned");
  await press("Remember");
  expect((await facts("GET", "?project=api")).body.items).toHaveLength(2);
});

it("on a phone, an owner's address is not broken over lines", async () => {
  const { tenant, page } = await newAdmin({}, { viewport: { width: 375, height: 740 } });
  const email = "firstname.lastname@example.com";
  await gateway.api("POST", `/api/tenants/${tenant.id}/keys`, { body: { name: "laptop", email } });
  await page.goto(`/dashboard/tenants/${tenant.id}/keys`);
  const heightOf = async (name) =>
    (await page.locator('td[data-head="Owner"]', { hasText: name }).boundingBox()).height;
  expect(await heightOf(email)).toBe(await heightOf("admin"));
});

it("a key's id stays on one line when other columns are wide", async () => {
  const { tenant, page } = await newAdmin();
  const keys = `/api/tenants/${tenant.id}/keys`;
  const body = { name: "laptop", email: "firstname.lastname@example.com", budgetUsd: 1500 };
  const { id } = (await gateway.api("POST", keys, { body })).body;
  await gateway.api("POST", `${keys}/${id}/rotate`, { body: {} });
  await page.goto(`/dashboard/tenants/${tenant.id}/keys`);
  expect(await page.getByText(id).evaluate((element) => element.getClientRects().length)).toBe(1);
});

it("the operator creates a tenant, opens it and sets its budget", async () => {
  const { page, follow, press } = await openTab(browser, gateway, gateway.admin);
  await page.getByText("New tenant").click();
  await page.getByLabel("Name").fill("Payments");
  await page.getByLabel("Id", { exact: true }).fill("payments");
  await press("Create tenant");
  await follow("Payments");
  await follow("Budgets");
  await page.getByLabel("Daily budget").fill("40");
  await press("Save");
  expect((await stored({ id: "payments" }, "limits")).overrides).toEqual({ dailyBudgetUsd: 40 });
});
