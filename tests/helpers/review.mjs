// Reviews the fox's clips in Chromium, as an animator would, and prints what it saw.
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openViewer } from "./browser.mjs";

const [executablePath, folder, source, pictures] = process.argv.slice(2);
const viewing = await openViewer(executablePath, folder, { source });
const { page, url, errors, drawn, visit, loading, open, picture, changes } = viewing;
const seen = {};
const clip = page.locator("#clips select");

async function read(selector = "#seconds") {
  await drawn();
  return page.textContent(selector);
}
async function press(...keys) {
  await page.evaluate(() => document.activeElement.blur());
  for (const key of keys) await page.keyboard.press(key);
  return read();
}
async function screenshot(name) {
  await drawn();
  await page.screenshot({ path: join(pictures, `${name}.png`) });
}
const tail = (bone = "Tail_Tip") =>
  page.evaluate((name) => {
    const { elements } = viewer.review.map.group.getObjectByName(name).matrixWorld;
    return viewer.stage.holder.position.toArray().map((moved, axis) => elements[12 + axis] - moved);
  }, bone);
async function tailAt(seconds, bone) {
  await page.fill("#scrub", String(seconds));
  await drawn();
  return tail(bone);
}
/** The farthest that a vertex is from the picture's middle in any frame of the clip, with 1 at its edge. */
const reach = async () => {
  await drawn();
  return page.evaluate(() => {
    const { review, stage } = viewer;
    const point = stage.camera.position.clone();
    let most = 0;
    for (let frame = 0; frame <= review.timeline.length * 30; frame++) {
      review.show(frame / 30);
      stage.scene.updateMatrixWorld(true);
      review.map.group.traverse((mesh) => {
        for (let i = 0; mesh.isMesh && i < mesh.geometry.attributes.position.count; i += 5) {
          mesh.getVertexPosition(i, point).applyMatrix4(mesh.matrixWorld).project(stage.camera);
          most = Math.max(most, Math.abs(point.x), Math.abs(point.y));
        }
      });
    }
    return most;
  });
};

await visit(`${url}?file=live.glb&paused=true`);
seen.files = await page.locator("#file option").allTextContents();
seen.firstClip = await clip.inputValue();

await clip.selectOption("Death");
seen.death = [await read(), await page.isChecked("#loop")];
await page.click("#pause");
await page.waitForFunction(() => viewer.place.seconds > 1.13);
seen.end = [await read(), await read("#pause"), await changes()];
seen.heldTail = [await tail(), await tailAt(0.2), await tailAt(1.1333)];
seen.steps = [
  await press("Home", "ArrowRight", "ArrowRight"),
  await press("ArrowUp"),
  await press("End", "ArrowLeft"),
];
await page.click("#earlier-key");
seen.steps.push(await read());

await clip.selectOption("Jump");
seen.scrubbed = [await tailAt(1), await tailAt(2), await tailAt(1), await tailAt(0.5), await tailAt(1)];
seen.alone = [await tailAt(0.6, "Tail_Base")];
seen.reach = [await reach()];
await page.selectOption("#source", "No springs");
await page.waitForFunction(() => viewer.ghost);
await page.fill("#scrub", "0.6");
seen.showsBones = await changes(() => press("b"));
await screenshot("jump");
await page.setViewportSize({ width: 380, height: 700 });
seen.reach.push(await reach());
seen.narrow = await page.evaluate(() => [
  document.documentElement.scrollWidth,
  viewer.stage.renderer.domElement.clientWidth,
]);
await page.fill("#scrub", "0.7");
await screenshot("narrow");
await page.setViewportSize({ width: 900, height: 560 });

await clip.selectOption("Idle");
seen.idle = [await read(), await page.isChecked("#loop")];
await page.selectOption("#speed", "0.1×");
seen.pace = await page.evaluate(async () => {
  document.querySelector("#pause").click();
  const frame = async () => [await new Promise(requestAnimationFrame), viewer.place.seconds];
  const [before, after] = [await frame(), await frame()];
  return (after[1] - before[1]) / Math.min((after[0] - before[0]) / 1000, 0.25);
});
await page.selectOption("#speed", "1×");
seen.alone.unshift(await tailAt(1, "Tail_Base"));
await page.selectOption("#then", "Jump");
seen.inTurn = [await tailAt(1, "Tail_Base"), await tailAt(1.9, "Tail_Base"), await read()];
await screenshot("in-turn");

await clip.selectOption("Rest Pose");
seen.wind = [await tailAt(0.2)];
await page.fill("#wind", "30");
seen.wind.push(await tailAt(0.2));
await page.fill("#wind", "0");
await page.check("#drags");
seen.drag = [await tailAt(0.2)];
await page.mouse.move(500, 200);
await page.mouse.down();
await page.mouse.move(620, 200, { steps: 2 });
await drawn();
seen.drag.push(await tail(), await page.evaluate(() => viewer.stage.holder.position.length()));
await page.mouse.up();
await page.click("#put-back");
await page.evaluate(() => document.activeElement.blur());
await page.keyboard.down("d");
await drawn();
await page.keyboard.up("d");
seen.walked = await page.evaluate(() => viewer.stage.holder.position.length());
await page.click("#put-back");
await press("n", "4", "+");
await page.fill("#scrub", "0.2");

await page.waitForFunction(() => /clip=Run&.*seconds=0.2&/.test(location.search));
const [address, before] = [page.url(), await read()];
const view = () => page.evaluate(() => viewer.stage.view);
const camera = await view();
await visit(address);
seen.place = [
  await clip.inputValue(),
  (await read()) === before,
  await page.isChecked("#bones"),
  (await view()) === camera,
];
await loading(() => copyFileSync(join(folder, "FOX.GLB"), join(folder, "live.glb")));
seen.reloaded = [
  await clip.inputValue(),
  (await read()) === before,
  await page.isVisible("#wind"),
  (await view()) === camera,
];

await clip.selectOption("Jump");
await page.fill("#scrub", "0.6");
seen.showsSource = await changes(async () => {
  await page.selectOption("#source", "/given");
  await page.waitForFunction(() => viewer.ghost);
});
await screenshot("source");
await page.selectOption("#source", "None");

await page.evaluate(() => (window.shown = viewer.review));
copyFileSync(join(folder, "FOX.GLB"), join(folder, "new.glb"));
await page.waitForSelector("#file option[value='new.glb']", { state: "attached" });
await page.waitForTimeout(500);
seen.keepsFile = await page.evaluate(() => shown === viewer.review);

await open("fox-animations.glb");
seen.split = [await clip.locator("option").allTextContents()];
await open("fox-animations@Walk.glb");
seen.split.push(
  await clip.inputValue(),
  (await read()).split(" · ")[2],
  await changes(() => press("ArrowRight")),
);

await open("fox 12:30.glb");
seen.colon = await read("#error");
await open("mannequin.glb");
await clip.selectOption("fight_kick");
await page.fill("#scrub", "0.4");
await press("b");
const plain = await picture();
await press("c");
seen.showsColliders = plain !== (await picture());
await screenshot("mannequin");
seen.errors = [...errors];

await open("cut.glb");
seen.cut = await read("#error");
await open("лиса.map.json");
seen.missing = await read("#error");
await screenshot("missing");
for (const name of readdirSync(folder)) rmSync(join(folder, name));
await visit(page.url());
seen.empty = await read("#error");

console.log(JSON.stringify(seen));
await viewing.close();
