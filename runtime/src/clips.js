// A GLB's clips, by JSON pointer. three.js drops pointer channels and renames nodes, so they are read here.

import { refuse } from "./checks.js";
import { keyBefore, SAME } from "./clocks.js";

/** @import { GLTF } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Moment } from "./timeline.js" */

/** Moves values toward others by a share. Rotations go the short way round. @param {Float64Array} values @param {Float64Array} others @param {{share: number}} by @param {boolean} isRotation */
export function mix(values, others, by, isRotation) {
  let keep = 1 - by.share;
  let take = by.share;
  if (isRotation) {
    const dot = values[0] * others[0] + values[1] * others[1] + values[2] * others[2] + values[3] * others[3];
    if (Math.abs(dot) < 0.999999) {
      const angle = Math.acos(Math.abs(dot));
      keep = Math.sin(keep * angle) / Math.sin(angle);
      take = Math.sin(take * angle) / Math.sin(angle);
    }
    if (dot < 0) take = -take;
  }
  for (let i = 0; i < values.length; i++) values[i] = keep * values[i] + take * others[i];
}

/** The keys of one value. */
export class Track {
  share = 0;
  #next;

  /** @param {Float64Array} times @param {Float64Array} keys @param {boolean} steps @param {boolean} isRotation */
  constructor(times, keys, steps, isRotation) {
    this.times = times;
    this.keys = keys;
    this.steps = steps;
    this.isRotation = isRotation;
    /** Whether its value ever changes. */
    this.changes = keys.some((key, i) => key !== keys[i % (keys.length / times.length)]);
    this.#next = new Float64Array(keys.length / times.length);
  }

  /** @param {Moment} moment In the clip. @param {Float64Array} into */
  read(moment, into) {
    const { times, keys } = this;
    const key = keyBefore(times, moment);
    const width = into.length;
    for (let i = 0; i < width; i++) into[i] = keys[key * width + i];
    if (this.steps || key + 1 === times.length || moment.seconds <= times[key]) return;
    for (let i = 0; i < width; i++) this.#next[i] = keys[(key + 1) * width + i];
    this.share = (moment.seconds - times[key]) / (times[key + 1] - times[key]);
    mix(into, this.#next, this, this.isRotation);
  }
}

/** @typedef {{name: string, length: number, tracks: Map<string, Track>}} Clip */

/** Wraps or clamps seconds of play to a time in the clip. @param {Moment} moment @param {Clip} clip @param {boolean} loop */
export function fit(moment, clip, loop) {
  const laps = loop && clip.length > 0 ? Math.floor((moment.seconds + SAME) / clip.length) : 0;
  moment.seconds = Math.min(Math.max(moment.seconds - laps * clip.length, 0), clip.length);
}

/** @param {GLTF} gltf @param {string} where @returns {Promise<Clip[]>} */
export async function readClips({ parser }, where) {
  /** @param {number} accessor */
  const read = async (accessor) =>
    Float64Array.from((await parser.getDependency("accessor", accessor)).array);
  const clips = [];
  for (const { name = "", channels, samplers } of parser.json.animations ?? []) {
    const clip = { name, length: 0, tracks: new Map() };
    for (const { target, sampler } of channels) {
      const { input, output, interpolation } = samplers[sampler];
      if (interpolation === "CUBICSPLINE")
        refuse(where, `clip "${name}" has spline keys, which are not played`);
      const pointer =
        target.extensions?.KHR_animation_pointer?.pointer ?? `/nodes/${target.node}/${target.path}`;
      const [times, keys, steps] = [await read(input), await read(output), interpolation === "STEP"];
      clip.length = Math.max(clip.length, times[times.length - 1]);
      if (!pointer.endsWith("/weights")) {
        clip.tracks.set(pointer, new Track(times, keys, steps, pointer.endsWith("/rotation")));
        continue;
      }
      const count = keys.length / times.length;
      for (let morph = 0; morph < count; morph++) {
        const own = keys.filter((_, i) => i % count === morph);
        clip.tracks.set(`${pointer}/${morph}`, new Track(times, own, steps, false));
      }
    }
    clips.push(clip);
  }
  return clips;
}
