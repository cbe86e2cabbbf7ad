import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/run-folder.ts",
    // Tests spend much of their time waiting for the runtime, so more run at once than there are cores.
    maxWorkers: Math.min(8, availableParallelism() + 1),
    // The local runtime closes idle connections, and on a busy machine a request can race that.
    retry: { count: 1, condition: /^fetch failed$/ },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_HIDE_BANNER: "true",
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
    },
  },
});
