import type { FC, PropsWithChildren } from "hono/jsx";
import type { Figures } from "../../metering/reports/figures.ts";
import { promptTokensOf } from "../../tokens/usage.ts";
import { compact, count, dollars, percent, plural, spend } from "../format.ts";
import { type Column, Saving, Stat } from "./basics.tsx";

/** Plain text for a visitor who may not follow it. */
export const Link: FC<PropsWithChildren<{ href: string | undefined }>> = ({ href, children }) =>
  href ? <a href={href}>{children}</a> : <span>{children}</span>;

/** The same four figures head every report. */
export const Headline: FC<{ figures: Figures }> = ({ figures }) => {
  const { savedUsd, savedShare, tokensBefore, tokensAfter, usage } = figures;
  const lost = savedUsd !== null && savedUsd < 0;
  const direct = `${percent(Math.abs(savedShare ?? 0))} ${lost ? "more" : "less"} than going direct`;
  const worth =
    figures.costUsd === null && figures.subscriptionValueUsd > 0
      ? `, worth ${dollars(figures.subscriptionValueUsd)} at API prices`
      : "";
  return (
    <div class="stats">
      <Stat label="Spend" value={spend(figures)} note={plural(figures.requests, "request") + worth} />
      {savedUsd === null ? (
        <Stat
          label="Tokens saved"
          value={compact(tokensBefore - tokensAfter)}
          note={`Of ${compact(tokensBefore)} sent by clients`}
        />
      ) : (
        <Stat
          label={lost ? "Net loss, estimated" : "Net saving, estimated"}
          value={<Saving usd={savedUsd} />}
          note={direct}
        />
      )}
      <Stat
        label="Cache-read ratio"
        value={percent(figures.cacheReadRatio)}
        note={`Of ${compact(promptTokensOf(usage))} prompt tokens`}
      />
      <Stat
        label="Retrieval rate"
        value={percent(figures.retrievalRate)}
        note={`${count(figures.retrievals)} for ${plural(figures.omissions, "shortened result")}`}
      />
    </div>
  );
};

export const FIGURE_COLUMNS: Column<Figures>[] = [
  { head: "Requests", kind: "number", cell: (row) => count(row.requests) },
  { head: "Spend", kind: "number", cell: spend },
  { head: "Saved", kind: "number", cell: (row) => <Saving usd={row.savedUsd} /> },
  { head: "Cache reads", kind: "number", cell: (row) => percent(row.cacheReadRatio) },
  { head: "Retrieval", kind: "number", cell: (row) => percent(row.retrievalRate) },
];
