import type { Child, FC, PropsWithChildren } from "hono/jsx";
import type { Page, Screen } from "../page.ts";
import { reportLink } from "../scope.ts";
import type { Visit } from "../visit.ts";
import { Alert } from "./basics.tsx";

const Document: FC<PropsWithChildren<{ title: string; head?: Child }>> = ({ title, head, children }) => (
  <html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta name="robots" content="noindex" />
      {head}
      <title>{`${title} · Trimtab`}</title>
      <link rel="icon" href="/dashboard/assets/icon.svg" />
      <link rel="stylesheet" href="/dashboard/assets/style.css" />
      <script type="module" src="/dashboard/assets/enhance.js" />
    </head>
    <body>{children}</body>
  </html>
);

const Brand: FC = () => (
  <a class="brand" href="/dashboard">
    <img src="/dashboard/assets/icon.svg" alt="" width="26" height="26" />
    Trimtab
  </a>
);

/** A page with nothing around it, for a visitor whom we may not know. */
export const Solo: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <Document title={title}>
    <main class="solo">
      <Brand />
      <section class="card">
        <h1>{title}</h1>
        {children}
      </section>
    </main>
  </Document>
);

/** Opens one of our own pages at once. */
export const Onward: FC<{ to: string }> = ({ to }) => (
  <Document title="Opening" head={<meta http-equiv="refresh" content={`0; url=${to}`} />}>
    <main class="solo">
      <a href={to}>Open the dashboard</a>
    </main>
  </Document>
);

const ERROR_TITLES: Record<number, string> = {
  200: "Done",
  403: "Not allowed",
  404: "Not found",
  503: "Not available",
};

export const ErrorPage: FC<{ status: number; message: Child }> = ({ status, message }) => (
  <Solo title={ERROR_TITLES[status] ?? "That did not work"}>
    <div class="muted">{message}</div>
    <div class="buttons">
      <a class="button primary" href="/dashboard">
        Back to the dashboard
      </a>
      {status === 403 && (
        <a class="button" href="/dashboard/sign-in">
          Use another key
        </a>
      )}
    </div>
  </Solo>
);

interface FrameProps {
  visit: Visit;
  tenantName: string | undefined;
  paused: boolean;
  pages: Page[];
  current: Page;
  screen: Screen;
  notice: Child;
}

export const Frame: FC<FrameProps> = ({ visit, tenantName, paused, pages, current, screen, notice }) => (
  <Document title={screen.title}>
    <a class="skip button" href="#main">
      Skip to the content
    </a>
    <div class="frame">
      <header class="sidebar">
        <Brand />
        <Sections visit={visit} pages={pages} current={current} />
        <div class="account">
          <div>
            <div class="name">{tenantName ?? "All tenants"}</div>
            <div class="muted">
              {visit.me.via === "access" ? visit.me.actor : `Signed in as ${visit.me.role}`}
            </div>
          </div>
          {visit.me.via === "access" ? (
            <a class="button" href="/cdn-cgi/access/logout">
              Sign out
            </a>
          ) : (
            <form method="post" action="/dashboard/sign-out">
              <button type="submit">Sign out</button>
            </form>
          )}
        </div>
      </header>
      <main id="main">
        <header class="heading">
          <div>
            <h1>{screen.title}</h1>
            {screen.intro && <p class="muted">{screen.intro}</p>}
          </div>
          {screen.tools && <div class="tools">{screen.tools}</div>}
        </header>
        {notice}
        {paused && (
          <Alert tone="warn" title="Rewriting is paused">
            No new views or folds are being made. Running conversations keep the ones they have.
          </Alert>
        )}
        {screen.body}
      </main>
    </div>
  </Document>
);

const Sections: FC<Pick<FrameProps, "visit" | "pages" | "current">> = ({ visit, pages, current }) => {
  const offered = pages.filter(({ nav }) => nav && (nav.roles?.includes(visit.me.role) ?? true));
  const section = (page: Page): string | undefined => page.path.split("/")[1];
  const addressOf = ({ nav, path }: Page): string => {
    if (!visit.tenantId) return `/dashboard${path}`;
    return nav?.group === "Savings" ? reportLink(visit, path) : visit.link(path);
  };
  return (
    <nav aria-label="Sections">
      {visit.tenantId && visit.me.role === "operator" && <a href="/dashboard/tenants">← All tenants</a>}
      {[...Map.groupBy(offered, ({ nav }) => nav?.group)].map(([group, members]) => (
        <>
          <p>{group}</p>
          {members.map((page) => (
            <a href={addressOf(page)} aria-current={section(page) === section(current) ? "page" : undefined}>
              {page.nav?.label}
            </a>
          ))}
        </>
      ))}
    </nav>
  );
};
