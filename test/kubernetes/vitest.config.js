// For scripts/test-kubernetes: the tests that need a cluster, and the agent tests that Docker passes.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/kubernetes/*.cluster.ts", "test/agents/{main-job,crashes,state}.test.ts"],
    globalSetup: "test/kubernetes/global-setup.ts",
    env: { CSA_TEST_ENGINE: "kubernetes" },
    // They mostly wait for the kubelet.
    maxWorkers: 8,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 90_000, interval: 200 } },
  },
});
