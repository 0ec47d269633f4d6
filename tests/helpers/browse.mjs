// Uses the viewer in Chromium on a folder of exports, and prints what it saw.
import { join } from "node:path";
import { chromium } from "playwright-core";
import { serve } from "../../runtime/viewer/serve.js";

const [executablePath, folder] = process.argv.slice(2);
const { server, url } = await serve(folder);
const browser = await chromium.launch({
  executablePath,
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
const page = await browser.newPage({ viewport: { width: 900, height: 560 } });
page.setDefaultTimeout(120_000);
const seen = { errors: [] };
page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
page.on("pageerror", (error) => seen.errors.push(error.message));

/** The canvas, once what was just done has been drawn. */
const picture = () =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    return document.querySelector("canvas").toDataURL();
  });
async function changes(act = () => page.waitForTimeout(200)) {
  const before = await picture();
  await act();
  return before !== (await picture());
}
async function open(name) {
  await page.evaluate(() => {
    window.before = window.viewer.playing;
  });
  await page.selectOption("#file", name);
  await page.waitForFunction(() => window.viewer.playing !== window.before);
  await picture();
  await page.screenshot({ path: join(folder, `${name}.png`) });
}

await page.goto(url);
await page.evaluate(async () => {
  window.viewer = await import("/viewer/viewer.js");
});
seen.moves = await changes();
await page.click("#pause");
seen.movesWhenPaused = await changes();
seen.scrubs = await changes(() => page.fill("#scrub", "2.5"));
await page.screenshot({ path: join(folder, "harbor.png") });
seen.weighs = await changes(() => page.getByLabel("sailor: Wave").fill("0"));
seen.playsClip = await changes(() =>
  page.locator("#clips label", { hasText: "sailor" }).locator("select").selectOption("Wave"),
);
seen.orbits = await changes(async () => {
  await page.mouse.move(600, 300);
  await page.mouse.down();
  await page.mouse.move(640, 300);
  await page.mouse.up();
});
await page.click("#pause");
await page.emulateMedia({ reducedMotion: "reduce" });
seen.movesWhenReduced = await changes();

await open("lanterns.map.json");
seen.calls = await page.evaluate(() => window.viewer.renderer.info.render.calls);
await page.click("#pause");
seen.idlesWhenReduced = await changes();
await page.emulateMedia({ reducedMotion: "no-preference" });
seen.idles = await changes();

await open("walkers.map.json");
seen.walkerCalls = await page.evaluate(() => window.viewer.renderer.info.render.calls);
seen.walks = await changes();
seen.labels = await page.locator("#clips label").evaluateAll((all) => all.map((one) => one.firstChild.data));

await open("springs.glb");
await page.fill("#scrub", "0.75");
await picture();
seen.springTurn = await page.evaluate(() => {
  const { quaternion } = window.viewer.playing.map.group.getObjectByName("b0");
  window.viewer.playing.managers[0].reset();
  const rest = quaternion.clone();
  window.viewer.playing.restart();
  window.viewer.playing.show(0.75);
  return quaternion.angleTo(rest);
});

await open("wrong.map.json");
seen.complaint = await page.textContent("#error");

console.log(JSON.stringify(seen));
await browser.close();
server.close();
