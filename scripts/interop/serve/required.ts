// Runs every server scenario that a revision requires, directly and through the gateway. Each must pass both ways,
// and so must each check that passes directly. Usage: required.ts REVISION DIRECT_URL GATEWAY_URL FOLDER
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

type Check = { id: string; status: string; errorMessage?: string };

const [revision, direct, gateway, folder] = process.argv.slice(2);
const requirements = join(import.meta.dirname, `node_modules/@modelcontextprotocol/conformance/requirements/${revision}.yaml`);
const required = readFileSync(requirements, "utf8").match(/^server:\n((?: +[-#] .*\n)+)/m)![1].match(/(?<=^ +- )\S+/gm)!;

// run returns each scenario's checks. The exit code is not used, since it says less than they do.
async function run(url: string, reports: string): Promise<(scenario: string) => Check[]> {
  const args = ["server", "--url", url, "--requirements", revision, "--output-dir", reports];
  await new Promise((resolve) => execFile("conformance", args, { maxBuffer: 1 << 26 }, resolve));
  return (scenario) => {
    const report = readdirSync(reports).find((name) => new RegExp(`^(server-)?${scenario}-\\d{4}-`).test(name));
    assert.ok(report, `${scenario} left no report`);
    return JSON.parse(readFileSync(join(reports, report, "checks.json"), "utf8"));
  };
}

const [alone, through] = await Promise.all([run(direct, join(folder, "direct")), run(gateway, join(folder, "gateway"))]);
const passed = (checks: Check[]): string[] => checks.filter((check) => check.status === "SUCCESS").map((check) => check.id);
const failed = (checks: Check[]): string[] =>
  checks.filter((check) => check.status === "FAILURE").map((check) => `${check.id}: ${check.errorMessage}`);

const faults = required.flatMap((scenario) => {
  const lost = passed(alone(scenario)).filter((id) => !passed(through(scenario)).includes(id));
  return [
    ...failed(alone(scenario)).map((fault) => `${scenario}, directly: ${fault}`),
    ...failed(through(scenario)).map((fault) => `${scenario}, through the gateway: ${fault}`),
    ...lost.map((id) => `${scenario}: ${id} passes only directly`),
    ...(passed(alone(scenario)).length ? [] : [`${scenario} checked nothing`]),
  ];
});
assert.ok(faults.length === 0, `${revision}\n${faults.join("\n")}`);
console.log(`ok  conformance, ${revision}: all ${required.length} required scenarios, directly and through the gateway`);
