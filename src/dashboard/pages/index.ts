import type { Page } from "../page.ts";
import { audit, operatorAudit } from "./audit.tsx";
import { budgets } from "./budgets.tsx";
import { conversations } from "./conversations.tsx";
import { fold } from "./fold.tsx";
import { holdout } from "./holdout.tsx";
import { key } from "./key.tsx";
import { keys } from "./keys.tsx";
import { memory } from "./memory.tsx";
import { misses } from "./misses.tsx";
import { monitoring } from "./monitoring.tsx";
import { deployment, tenants } from "./operator.tsx";
import { overview } from "./overview.tsx";
import { person } from "./person.tsx";
import { policy } from "./policy.tsx";
import { result } from "./result.tsx";
import { rules } from "./rules.tsx";
import { session } from "./session.tsx";
import { settings } from "./settings.tsx";
import { setup } from "./setup.tsx";
import { timeline } from "./timeline.tsx";
import { tools } from "./tools.tsx";
import { upstreams } from "./upstreams.tsx";

/** In the order of the navigation. */
export const TENANT_PAGES: Page[] = [
  ...[overview, conversations, session, timeline, result, fold, misses, tools, holdout],
  ...[memory, rules],
  ...[setup, keys, key, person, budgets, upstreams, monitoring, policy, settings, audit],
];

export const OPERATOR_PAGES: Page[] = [tenants, deployment, operatorAudit];
