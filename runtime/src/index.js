import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { readLayout } from "./layout.js";
import { grouped, SwayMap } from "./map.js";
import { fetched, loadFigures } from "./models.js";
import { Prop } from "./prop.js";
import { Timeline } from "./timeline.js";

export { Prop, SwayMap };

/**
 * @typedef {object} Options
 * @property {GLTFLoader} [loader] One with your own plugins.
 * @property {string[]} [separate] The ids of copies that need a pose of their own, such as for `tweenTo`.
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
async function build(data, base, { loader = new GLTFLoader(), separate = [] } = {}) {
  const { seas, entries } = readLayout(data, fileName(base));
  const world = new Float32Array(16 * entries.length);
  const props = entries.map((entry) => new Prop(entry, world));
  const timeline = new Timeline();
  const copies = grouped(
    props.filter((prop) => prop.entry.model),
    (prop) => prop.entry.model,
  );
  await Promise.all(copies.map((some) => loadFigures(some, base, loader, separate, timeline)));
  return new SwayMap(props, seas, world, timeline);
}
