// Runs the conformance suite's server scenarios that need no fixture tools.
// Usage: conformance.ts URL FOLDER, where FOLDER takes the reports.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

type Check = { name: string; status: string; errorMessage?: string };

const [url, folder] = process.argv.slice(2);
const both = ["completion-complete", "tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"];
const scenarios: Record<string, string[]> = {
  "2025-11-25": [...both, "server-initialize", "ping"],
  "2026-07-28": [...both, "server-stateless", "server-sse-multiple-streams", "sep-2164-resource-not-found", "caching", "http-header-validation"],
};

// server-stateless mixes in a few checks that need a fixture tool, and says which they are.
function needsFixture(check: Check): boolean {
  return check.errorMessage?.startsWith("Not testable: server does not list the diagnostic tool") ?? false;
}

async function run(revision: string, scenario: string): Promise<void> {
  const reports = join(folder, `${revision}-${scenario}`);
  const args = ["server", "--url", url, "--scenario", scenario, "--spec-version", revision, "--output-dir", reports];
  const output = await new Promise<string>((resolve) => execFile("conformance", args, (_, out, err) => resolve(out + err)));
  const [report] = readdirSync(reports);
  const checks: Check[] = JSON.parse(readFileSync(join(reports, report, "checks.json"), "utf8"));
  const passed = checks.filter((check) => check.status === "SUCCESS").length;
  const failed = checks.filter((check) => check.status === "FAILURE" && !needsFixture(check));
  assert.ok(passed > 0 && failed.length === 0, output);
  const skipped = checks.filter(needsFixture).length;
  console.log(`ok  conformance, ${revision}, ${scenario}: ${passed} passed${skipped ? `, ${skipped} need fixtures` : ""}`);
}

await Promise.all(
  Object.entries(scenarios).map(async ([revision, names]) => {
    for (const name of names) {
      await run(revision, name);
    }
  }),
);
