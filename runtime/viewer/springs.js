/** @import { VRMSpringBoneManager } from "@pixiv/three-vrm-springbone" */
/** @import { SwayMap } from "../src/index.js" */

// The exported figures are for this step, and are far off at others.
const RATE = 60;
const SETTLING_STEPS = 2 * RATE;
const MOST_STEPS = RATE / 2;

/** Plays a map with its live springs. */
export class LiveSprings {
  #step = Number.NEGATIVE_INFINITY;

  /** @param {SwayMap} map */
  constructor(map) {
    this.map = map;
    /** @type {VRMSpringBoneManager[]} */
    this.managers = map.figures.flatMap((figure) => figure.gltf.userData.vrmSpringBoneManager ?? []);
  }

  /** Shows a time. With live springs that is the last whole step, and after a jump they settle first. @param {number} seconds */
  show(seconds) {
    if (!this.managers.length) return this.map.update(seconds);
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

  /** Shows a change of clip or weight at the next `show`, even if the time stands still. */
  restart() {
    this.#step = Number.NEGATIVE_INFINITY;
  }

  /** @param {number} step */
  #pose(step) {
    this.#step = step;
    this.map.update(step / RATE);
    this.map.group.updateMatrixWorld(true);
  }
}
