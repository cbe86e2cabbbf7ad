import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, setCookie } from "hono/cookie";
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
import { ErrorPage, Frame, Onward } from "./ui/frame.tsx";
import { type DashboardContext, path, transportOf, Visit, withQuery } from "./visit.ts";

const MAX_FORM_BYTES = 256 * 1024;
/** Holds the action that just worked, so that a link alone cannot announce one. */
const DONE_COOKIE = "trimtab_done";
const DONE_SCOPE = { path: "/dashboard", httpOnly: true, sameSite: "Strict" } as const;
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

app.get("/sign-in", async (c) => {
  const refusal = await Visit.of(c).then(
    () => undefined,
    (error: unknown) => error,
  );
  if (!refusal && c.req.query("next")) return c.redirect(nextOf(c), 303);
  // A key that was revoked or has expired since it signed in.
  const ended = refusal instanceof Refusal && refusal.status === 401 && refusal.code !== "missing_key";
  return html(c, <SignIn problem={ended ? refusal.message : undefined} />);
});

app.post("/sign-in", async (c) => {
  const token = (await formOf(c)).get("token");

  try {
    const response = await new ApiClient(transportOf(c)).send("POST /api/session", { body: { token } });
    return relayCookie(c, response, nextOf(c));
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
  // A browser keeps the session cookie out of a visit that another site began, but not out of one that this page begins.
  if (c.req.method === "GET" && c.req.header("sec-fetch-site") === "cross-site")
    return html(c, <Onward to={pathname + search} />);
  return c.redirect(withQuery("/dashboard/sign-in", { next }), 303);
});

/** Only our own pages, so that a link to the sign-in page cannot send the visitor elsewhere. */
function nextOf(c: DashboardContext): string {
  const next = c.req.query("next") ?? "";
  return /^\/dashboard\/[!-~]*$/.test(next) ? next : "/dashboard";
}

function serve(route: string, page: Page): void {
  const actions = new Map(Object.entries(page.actions ?? {}));
  const show = async (visit: Visit, notice?: Child): Promise<Child> => {
    const [screen, name, paused] = await Promise.all([
      page.render(visit),
      tenantNameOf(visit),
      isPaused(visit),
    ]);
    const pages = visit.tenantId ? TENANT_PAGES : OPERATOR_PAGES;
    return (
      <Frame
        visit={visit}
        tenantName={name}
        paused={paused}
        pages={pages}
        current={page}
        screen={screen}
        notice={notice}
      />
    );
  };

  app.get(route, async (c) => {
    const name = c.req.query("done");
    const happened = name !== undefined && name === deleteCookie(c, DONE_COOKIE, DONE_SCOPE);
    const done =
      happened && [...TENANT_PAGES, page].map(({ actions }) => actions?.[name]?.done).findLast(Boolean);
    return html(c, await show(await Visit.of(c), done && <Alert tone="good" title={done} />));
  });

  app.post(route, async (c) => {
    const form = await formOf(c);
    const visit = await Visit.of(c, form);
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
    if (!(result instanceof Secret)) {
      setCookie(c, DONE_COOKIE, name, { ...DONE_SCOPE, maxAge: 60 });
      const { next } = action;
      if (next === undefined) return c.redirect(visit.here({ done: name }), 303);
      return c.redirect(
        withQuery(next.startsWith("/dashboard/") ? next : visit.link(next), { done: name }),
        303,
      );
    }
    const notice = (
      <Alert tone="good" title={action.done}>
        Copy it now. It will not be shown again.
        <Copyable text={result.text} />
        {result.note}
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

/** The operator has no key to be paused, and is told about the tenant or the deployment on the page. */
async function isPaused(visit: Visit): Promise<boolean> {
  const route = visit.tenantId ? "GET /api/tenants/{tenantId}/pause" : "GET /api/deployment/pause";
  return visit.me.paused ?? (await visit.call(route)).effective.paused;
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
