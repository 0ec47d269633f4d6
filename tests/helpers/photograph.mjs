// Draws a map in Chromium through one of its cameras, saves the picture, and prints what was drawn.
import { chromium } from "playwright-core";
import { serve } from "../../runtime/viewer/serve.js";

const [executablePath, folder, cameraId, seconds, path] = process.argv.slice(2);
const { server, url } = await serve(folder);
const browser = await chromium.launch({
  executablePath,
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
const page = await browser.newPage({ viewport: { width: 960, height: 540 } });
page.setDefaultTimeout(120_000);
const errors = [];
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
page.on("pageerror", (error) => errors.push(error.message));

await page.goto(url);
const triangles = await page.evaluate(
  async ([id, time]) => {
    const { playing, renderer } = await import("/viewer/viewer.js");
    const { map } = playing;
    const { camera } = map.props.get(id);
    renderer.setAnimationLoop(null);
    for (const other of document.querySelectorAll("body > :not(canvas)")) other.remove();
    playing.show(time);
    const draw = (fov) => {
      Object.assign(camera, { fov }).updateProjectionMatrix();
      renderer.render(map.group.parent, camera);
      return renderer.info.render.triangles;
    };
    const { fov } = camera;
    return { zoomed: draw(2), whole: draw(fov) };
  },
  [cameraId, Number(seconds)],
);
await page.screenshot({ path });

console.log(JSON.stringify({ errors, triangles }));
await browser.close();
server.close();
