// Opens the viewer in Chromium, on a folder of exports.
import { chromium } from "playwright-core";
import { serve } from "../../runtime/viewer/serve.js";

export const launch = (executablePath) =>
  chromium.launch({ executablePath, args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"] });

export async function openViewer(executablePath, folder, { width = 900, height = 560, source = "" } = {}) {
  const { server, url } = await serve(folder, 0, source);
  const browser = await launch(executablePath);
  const page = await browser.newPage({ viewport: { width, height } });
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));

  /** Waits until what was just done has been drawn. */
  const drawn = () =>
    page.evaluate(async () => {
      for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    });
  /** Loads an address, and gives the page's scripts the viewer's module as `viewer`. */
  async function visit(address = url) {
    await page.goto(address);
    await page.evaluate(async () => {
      window.viewer = await import("/viewer/viewer.js");
    });
    await drawn();
  }
  /** Does something, and waits for the viewer to load a file. */
  async function loading(act) {
    await page.evaluate(() => {
      window.before = [viewer.review, document.querySelector("#error").textContent];
    });
    await act();
    await page.waitForFunction(
      () => viewer.review !== before[0] || document.querySelector("#error").textContent !== before[1],
    );
    await drawn();
  }
  const picture = () =>
    page.evaluate(async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
      return viewer.stage.renderer.domElement.toDataURL();
    });
  /** Tells whether the picture changes. */
  async function changes(act = () => page.waitForTimeout(200)) {
    const before = await picture();
    await act();
    return before !== (await picture());
  }
  async function close() {
    await browser.close();
    server.close();
  }
  const open = (name) => loading(() => page.selectOption("#file", name));
  return { page, url, errors, drawn, visit, loading, open, picture, changes, close };
}
