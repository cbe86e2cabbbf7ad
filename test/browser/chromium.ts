import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

/** The browser named by CHROMIUM_PATH, or else the first on PATH. Nothing is downloaded. */
export function launchChromium() {
  const onPath = NAMES.flatMap((name) =>
    (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, name)),
  );
  const executablePath = process.env.CHROMIUM_PATH || onPath.find((file) => existsSync(file));
  if (!executablePath)
    throw new Error("No Chromium is on PATH. Install one, or set CHROMIUM_PATH to a Chrome.");
  // Playwright already turns off background networking, updates and sync.
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * A tab, signed in if a token is given. `problems` collects script errors, breaches of the content
 * security policy, and requests to any other host.
 */
export async function openTab(browser, gateway, token, options = {}) {
  const context = await browser.newContext({
    baseURL: gateway.url,
    viewport: { width: 1360, height: 860 },
    ...options,
  });
  const page = await context.newPage();
  const problems: string[] = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(gateway.url) || problems.push(request.url()));
  page.on("dialog", (dialog) =>
    dialog.type() === "confirm" ? dialog.accept() : problems.push(dialog.message()),
  );

  /** Presses a button and waits for the page that it leads to. */
  const press = async (name, within = page) => {
    const loaded = page.waitForEvent("load");
    await within.getByRole("button", { name, exact: true }).first().click();
    await loaded;
  };
  const follow = async (name) => {
    const loaded = page.waitForEvent("load");
    await page.getByRole("link", { name, exact: true }).first().click();
    await loaded;
  };
  const card = (title) =>
    page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });

  await page.goto("/dashboard");
  if (token) {
    await page.getByLabel("Trimtab key").fill(token);
    await press("Sign in");
  }
  return { page, context, problems, press, follow, card, text: () => page.locator("main").innerText() };
}
