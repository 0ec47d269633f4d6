// Uses the viewer in Chromium on a folder of maps, and prints what it saw.
import { join } from "node:path";
import { openViewer } from "./browser.mjs";

const [executablePath, folder] = process.argv.slice(2);
const { page, errors, drawn, visit, open, changes, close } = await openViewer(executablePath, folder);
const seen = { errors };
const seconds = () => page.evaluate(() => viewer.review.map.timeline.seconds);
const calls = () => page.evaluate(() => viewer.stage.renderer.info.render.calls);
const screenshot = (name) => page.screenshot({ path: join(folder, `${name}.png`) });

await visit();
seen.moves = await changes();
await page.click("#pause");
seen.movesWhenPaused = await changes();
seen.scrubs = await changes(() => page.fill("#scrub", "2.5"));
seen.time = await page.textContent("#seconds");
await screenshot("harbor");

const weight = page.getByLabel("sailor: Wave");
const clips = page.locator("#clips label", { hasText: "sailor" }).locator("select");
seen.weights = [await weight.inputValue()];
seen.weighs = await changes(() => weight.fill("0"));
seen.playsClip = await changes(() => clips.selectOption("Wave"));
seen.weighsAlone = await weight.isEnabled();
await screenshot("sailor");
await clips.selectOption("As exported");
await drawn();
await page.fill("#scrub", "2.5");
await drawn();
seen.weights.push(await weight.inputValue());

await page.evaluate(() => Object.assign(viewer.place, { seconds: 12, paused: false }));
await drawn();
await page.click("#pause");
await drawn();
const paused = await seconds();
await page.locator("#scrub").evaluate((slider) => {
  slider.valueAsNumber += 0.05;
  slider.dispatchEvent(new Event("input"));
});
await drawn();
seen.nudge = (await seconds()) - paused;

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
seen.calls = await calls();
seen.idlesWhenReduced = await changes();
await page.click("#pause");
seen.idlesOnPlay = await changes();

await open("walkers.map.json");
seen.walkerCalls = await calls();
seen.walks = await changes();
seen.labels = await page.locator("#clips label").evaluateAll((all) => all.map((one) => one.firstChild.data));

await open("vrm-springs.glb");
await page.fill("#scrub", "0.75");
await drawn();
seen.springTurn = await page.evaluate(() => {
  const { quaternion } = viewer.review.map.group.getObjectByName("b0");
  const swung = quaternion.clone();
  viewer.review.managers[0].reset();
  return swung.angleTo(quaternion);
});

await open("wrong.map.json");
seen.complaint = await page.textContent("#error");

console.log(JSON.stringify(seen));
await close();
