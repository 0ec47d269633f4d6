// Fetches models, and gives each prop its figure.

import { refuse } from "./checks.js";
import { readClips } from "./clips.js";
import { Figure } from "./figure.js";

/** @import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Prop } from "./prop.js" */
/** @import { Moment } from "./timeline.js" */

// What these add to a model cannot be drawn as instances.
const NOT_SHARED = ["KHR_lights_punctual", "VRMC_springBone", "EXT_mesh_gpu_instancing"];

/** @template T @param {URL} url @param {string} where @param {(response: Response) => Promise<T>} read */
export async function fetched(url, where, read) {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return await read(response);
  } catch (cause) {
    return refuse(where, `cannot load ${url} (${/** @type {Error} */ (cause).message})`);
  }
}

/** @param {Prop[]} props All that have one model. @param {URL} base @param {GLTFLoader} loader @param {string[]} separate @param {Moment} now */
export async function loadFigures(props, base, loader, separate, now) {
  const { model = "", where } = props[0].entry;
  const url = new URL(model.split("/").map(encodeURIComponent).join("/"), base);
  const parse = (/** @type {ArrayBuffer} */ bytes) => loader.parseAsync(bytes, new URL(".", url).href);
  const { bytes, first } = await fetched(url, `${where}.model`, async (response) => {
    const bytes = await response.arrayBuffer();
    return { bytes, first: await parse(bytes) };
  });
  const clips = await readClips(first, `${where}.model`);
  const sources = new Set(props.flatMap((prop) => prop.entry.animators.map((one) => one.clip)));
  const canShare = !NOT_SHARED.some((name) => first.parser.json.extensionsUsed?.includes(name));
  /** @type {Figure | undefined} */
  let shared;
  for (const prop of props) {
    const { animators, tweens } = prop.entry;
    const shares = canShare && !animators.length && !tweens.length && !separate.includes(prop.id);
    if (shares && shared) {
      prop.figure = shared;
      shared.isShared = true;
      continue;
    }
    const gltf = prop === props[0] ? first : await parse(bytes);
    prop.figure = new Figure(gltf, await gltf.parser.getDependencies("node"), clips, sources, now);
    if (shares) shared = prop.figure;
  }
}
