import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { fetched, ModelFiles } from "./files.js";
import { grouped } from "./grouped.js";
import { Idler, idleMotion } from "./idler.js";
import { readLayout } from "./layout.js";
import { SwayMap } from "./map.js";
import { loadFigures, loadScatters, Surfaces } from "./models.js";
import { Prop } from "./prop.js";
import { Scatter } from "./scatter.js";
import { Water } from "./sea.js";
import { Timeline } from "./timeline.js";

export { Idler, idleMotion, Prop, SwayMap };

/**
 * @typedef {object} Options
 * @property {GLTFLoader} [loader] One with your own plugins.
 * @property {string[]} [separate] The ids of copies that need a pose of their own, such as for `tweenTo`.
 * @property {number} [lightScale] Multiplies the intensity of every light. With 1 / 683 they are as bright as in Blender.
 */

/** Loads a map and its models. @param {string | URL} url @param {Options} [options] */
export async function loadMap(url, options) {
  const base = new URL(url, globalThis.document?.baseURI);
  return build(await fetched(base, "map", (response) => response.json()), base, options);
}

/** Loads a GLB as a map with one prop, whose id is "model". @param {string | URL} url @param {Options} [options] */
export async function loadModel(url, options) {
  const base = new URL(url, globalThis.document?.baseURI);
  return build({ props: { model: { model: fileName(base) } } }, base, options);
}

/** @param {URL} url */
const fileName = (url) => decodeURIComponent(url.pathname.replace(/.*\//, ""));

/** @param {unknown} data @param {URL} base @param {Options} [options] */
async function build(data, base, { loader = new GLTFLoader(), separate = [], lightScale = 1 } = {}) {
  const { seas, entries } = readLayout(data, fileName(base));
  const world = new Float32Array(16 * entries.length);
  const props = entries.map((entry) => new Prop(entry, world));
  const timeline = new Timeline();
  const copies = grouped(
    props.filter((prop) => prop.entry.model),
    (prop) => prop.entry.model,
  );
  const files = new ModelFiles(base, loader);
  const surfaces = new Surfaces(files, timeline);
  const [waters] = await Promise.all([
    Promise.all(
      seas.map(async (sea, i) => {
        const where = `${fileName(base)}: seas[${i}].model`;
        return new Water(sea, sea.model ? await surfaces.load(sea.model, where) : undefined);
      }),
    ),
    ...copies.map((some) => loadFigures(some, files, { separate, lightScale }, timeline)),
  ]);
  const scatters = await Promise.all(
    props.map(async (prop) =>
      (await loadScatters(prop, surfaces, seas)).map((source) => new Scatter(prop, source)),
    ),
  );
  return new SwayMap({
    props,
    seas,
    waters,
    scatters: scatters.flat(),
    surfaces: surfaces.figures,
    world,
    timeline,
    lightScale,
  });
}
