import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/run-folder.ts",
    setupFiles: "test/support/fresh-connections.ts",
    // Tests spend much of their time waiting for the runtime, so more run at once than there are cores.
    maxWorkers: Math.min(8, availableParallelism() + 1),
    // Loading the large packages again for each file would add about a sixth to the run. So files share
    // modules, and a helper must start nothing when it is imported.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_HIDE_BANNER: "true",
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
    },
  },
});
