// Runs a game's page in Chromium, from Vite's server and from its build. Prints what each run returned,
// and whether it had fetched the solver before and after it asked for live springs.
import { build, createServer, preview } from "vite";
import { launch } from "./browser.mjs";

const [executablePath, root] = process.argv.slice(2);
const config = { root, logLevel: "silent", server: { host: "127.0.0.1" }, preview: { host: "127.0.0.1" } };
const browser = await launch(executablePath);
await build(config);
const runs = [];
for (const server of [await (await createServer(config)).listen(), await preview(config)]) {
  const page = await browser.newPage();
  await page.goto(server.resolvedUrls.local[0]);
  await page.waitForFunction(() => window.swing);
  const hasSolver = () => performance.getEntriesByType("resource").some(({ name }) => /solver/.test(name));
  await page.evaluate(() => window.load("/baked.glb"));
  const before = await page.evaluate(hasSolver);
  runs.push([await page.evaluate(() => window.swing("/live.glb")), before, await page.evaluate(hasSolver)]);
  await page.close();
  await server.close();
}
console.log(JSON.stringify(runs));
await browser.close();
