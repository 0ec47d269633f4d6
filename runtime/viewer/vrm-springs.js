/** @import { VRMSpringBoneManager } from "@pixiv/three-vrm-springbone" */
/** @import { SwayMap } from "../src/index.js" */

// The exported figures are for this step, and are far off at others.
const RATE = 60;
const SETTLING_STEPS = 2 * RATE;
const MOST_STEPS = RATE / 2;

/** Plays the springs of files that have only VRM's, with three-vrm. */
export class VrmSprings {
  #step = Number.NEGATIVE_INFINITY;
  #map;

  /** @param {SwayMap} map */
  constructor(map) {
    this.#map = map;
    /** @type {VRMSpringBoneManager[]} */
    this.managers = map.figures.flatMap((figure) => figure.gltf.userData.vrmSpringBoneManager ?? []);
  }

  /** Goes to the last whole step before a time. After a jump the springs settle first. @param {number} seconds */
  stepTo(seconds) {
    const last = Math.floor(seconds * RATE + 1e-6);
    if (last < this.#step || last > this.#step + MOST_STEPS) {
      this.#pose(last - SETTLING_STEPS);
      for (const manager of this.managers) manager.reset();
    }
    while (this.#step < last) {
      this.#pose(this.#step + 1);
      for (const manager of this.managers) manager.update(1 / RATE);
    }
  }

  /** Makes the next `stepTo` a jump. */
  restart() {
    this.#step = Number.NEGATIVE_INFINITY;
  }

  /** @param {number} step */
  #pose(step) {
    this.#step = step;
    this.#map.update(step / RATE);
    this.#map.group.updateMatrixWorld(true);
  }
}
