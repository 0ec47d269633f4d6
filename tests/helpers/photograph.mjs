// Draws a map in Chromium through one of its cameras, saves the picture, and prints what was drawn.
import { openViewer } from "./browser.mjs";

const [executablePath, folder, cameraId, seconds, path] = process.argv.slice(2);
const { page, errors, visit, close } = await openViewer(executablePath, folder, { width: 960, height: 540 });

await visit();
await page.evaluate(() => {
  for (const other of document.querySelectorAll("body > :not(#view)")) other.hidden = true;
  document.body.style.gridTemplate = '"view" 1fr / 1fr';
  document.querySelector("#transport").style.display = "none";
  return new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
});
const triangles = await page.evaluate(
  ([id, time]) => {
    const { review, stage } = viewer;
    const [{ map }, { renderer }] = [review, stage];
    const { camera } = map.props.get(id);
    renderer.setAnimationLoop(null);
    review.show(time, true);
    const draw = (fov) => {
      Object.assign(camera, { fov }).updateProjectionMatrix();
      renderer.render(stage.scene, camera);
      return renderer.info.render.triangles;
    };
    const { fov } = camera;
    return { zoomed: draw(2), whole: draw(fov) };
  },
  [cameraId, Number(seconds)],
);
await page.screenshot({ path });

console.log(JSON.stringify({ errors, triangles }));
await close();
