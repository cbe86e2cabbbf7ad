import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { etag } from "hono/etag";
import type { Child } from "hono/jsx";
import { secureHeaders } from "hono/secure-headers";
import { ApiClient } from "../api/client.ts";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import { requireSameOrigin } from "../tenancy/caller.ts";
import { ASSETS } from "./assets/index.ts";
import { type Page, Secret } from "./page.ts";
import { OPERATOR_PAGES, TENANT_PAGES } from "./pages/index.ts";
import { trafficOf } from "./pages/setup.tsx";
import { SignIn } from "./pages/sign-in.tsx";
import { Alert, Copyable } from "./ui/basics.tsx";
import { Posted } from "./ui/form.tsx";
import { ErrorPage, Frame } from "./ui/frame.tsx";
import { type DashboardContext, path, transportOf, Visit, withQuery } from "./visit.ts";

const MAX_FORM_BYTES = 256 * 1024;
const SELF = ["'self'"];
const NONE = ["'none'"];

export const app = new Hono<{ Bindings: Env }>({ strict: false }).basePath("/dashboard");

app.use(
  secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: NONE,
      scriptSrc: SELF,
      styleSrc: SELF,
      imgSrc: SELF,
      connectSrc: SELF,
      formAction: SELF,
      baseUri: NONE,
      frameAncestors: NONE,
    },
    // Under no-referrer a form's Origin is "null", and older browsers could not prove where they post from.
    referrerPolicy: "same-origin",
    xFrameOptions: "DENY",
    // Whether a whole domain is HTTPS-only is its owner's choice.
    strictTransportSecurity: false,
  }),
  bodyLimit({
    maxSize: MAX_FORM_BYTES,
    onError() {
      throw new Refusal(413, "body_too_large", `A form can hold at most ${MAX_FORM_BYTES / 1024} KB.`);
    },
  }),
);

for (const [name, { type, text }] of Object.entries(ASSETS)) {
  const headers = { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache" };
  app.get(`/assets/${name}`, etag(), (c) => c.body(text, 200, headers));
}

app.get("/", async (c) => {
  const visit = await Visit.of(c);
  const { tenantId } = visit.me;
  if (!tenantId) return c.redirect("/dashboard/tenants");
  return c.redirect(
    path`/dashboard/tenants/${tenantId}` + ((await trafficOf(visit)).answered > 0 ? "" : "/setup"),
  );
});

app.get("/sign-in", (c) => html(c, <SignIn />));

app.post("/sign-in", async (c) => {
  const token = (await formOf(c)).get("token");
  const next = c.req.query("next") ?? "";
  try {
    const response = await new ApiClient(transportOf(c)).send("POST /api/session", { body: { token } });
    // Only our own pages, so that a link to this one cannot send the visitor elsewhere.
    return relayCookie(c, response, /^\/dashboard\/[!-~]*$/.test(next) ? next : "/dashboard");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return html(c, <SignIn problem={error.message} />, error.status);
  }
});

app.post("/sign-out", async (c) =>
  relayCookie(c, await new ApiClient(transportOf(c)).send("DELETE /api/session"), "/dashboard/sign-in"),
);

for (const page of OPERATOR_PAGES) serve(page.path, page);
for (const page of TENANT_PAGES) serve(`/tenants/:tenantId${page.path}`, page);

app.notFound((c) => html(c, <ErrorPage status={404} message="There is no such page." />, 404));

app.onError((error, c) => {
  if (!(error instanceof Refusal)) {
    log("error", "dashboard_failed", { cause: causeOf(error) });
    const message = "This page could not be built. Try again; the gateway's log has the cause.";
    return html(c, <ErrorPage status={500} message={message} />, 500);
  }
  if (error.status !== 401)
    return html(c, <ErrorPage status={error.status} message={error.message} />, error.status);
  const { pathname, search } = new URL(c.req.url);
  const next = pathname.length > "/dashboard/".length ? pathname + search : undefined;
  return c.redirect(withQuery("/dashboard/sign-in", { next }), 303);
});

function serve(route: string, page: Page): void {
  const actions = new Map(Object.entries(page.actions ?? {}));
  const show = async (visit: Visit, notice?: Child): Promise<Child> => {
    const [screen, name] = await Promise.all([page.render(visit), tenantNameOf(visit)]);
    const pages = visit.tenantId ? TENANT_PAGES : OPERATOR_PAGES;
    return (
      <Frame visit={visit} tenantName={name} pages={pages} current={page} screen={screen} notice={notice} />
    );
  };

  app.get(route, async (c) => {
    const done = [...TENANT_PAGES, page]
      .map(({ actions }) => actions?.[c.req.query("done") ?? ""]?.done)
      .findLast(Boolean);
    return html(c, await show(await Visit.of(c), done && <Alert tone="good" title={done} />));
  });

  app.post(route, async (c) => {
    const form = await formOf(c);
    const visit = await Visit.of(c);
    const name = form.get("action") ?? "";
    const action = actions.get(name);
    if (!action)
      throw new Refusal(400, "invalid_request", "This page has no such action. Reload it and try again.");
    let result: unknown;
    try {
      result = await action.run(visit, form);
    } catch (error) {
      if (!(error instanceof Refusal) || error.status === 401) throw error;
      const page = await show(
        visit,
        <Alert tone="bad" title="That did not work">
          {error.message}
        </Alert>,
      );
      return html(c, <Posted.Provider value={form}>{page}</Posted.Provider>, error.status);
    }
    if (!(result instanceof Secret))
      return c.redirect(
        action.next ? visit.link(action.next, { done: name }) : visit.here({ done: name }),
        303,
      );
    const notice = (
      <Alert tone="good" title={action.done}>
        Copy it now. It will not be shown again.
        <Copyable text={result.text} />
      </Alert>
    );
    // A secret is shown only once, so it must get through even if the page around it cannot be built.
    return html(c, await show(visit, notice).catch(() => <ErrorPage status={200} message={notice} />));
  });
}

async function tenantNameOf(visit: Visit): Promise<string | undefined> {
  if (!visit.tenantId) return undefined;
  return visit.me.tenantName ?? (await visit.call("GET /api/tenants/{tenantId}")).name;
}

async function formOf(c: DashboardContext): Promise<URLSearchParams> {
  requireSameOrigin(c.req.raw);
  return new URLSearchParams(new TextDecoder().decode(await c.req.arrayBuffer()));
}

function relayCookie(c: DashboardContext, from: Response, next: string): Response {
  for (const cookie of from.headers.getSetCookie()) c.header("set-cookie", cookie, { append: true });
  return c.redirect(next, 303);
}

function html(c: DashboardContext, page: Child, status: 200 | Refusal["status"] = 200): Response {
  return c.html(`<!doctype html>${page}`, status, { "cache-control": "no-store" });
}
