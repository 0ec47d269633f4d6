import { Matrix4, Quaternion, Vector3 } from "three";
import { refuse } from "./checks.js";

/** @import { Figure } from "./figure.js" */
/** @import { Entry, Timing } from "./layout.js" */

/** @param {number[]} place @param {number[]} rotation @param {number[]} scale */
export function compose(place, rotation, scale) {
  const turn = new Quaternion().fromArray(rotation).normalize();
  return new Matrix4().compose(new Vector3().fromArray(place), turn, new Vector3().fromArray(scale));
}

/** One model or shape in the map. */
export class Prop {
  /** Its place in the map's array of matrices. */
  slot = 0;
  /** Its model's pose, which copies share. A shape has none. @type {Figure | undefined} */
  figure;
  #world;

  /** @param {Entry} entry @param {Float32Array} world */
  constructor(entry, world) {
    this.id = entry.id;
    this.entry = entry;
    /** Where it is for the game's rules. Idle motion never changes it. */
    this.rest = compose([entry.position[0], entry.elevation, entry.position[1]], entry.rotation, entry.scale);
    this.#world = world;
  }

  /** Where it is drawn, in the map's group. @param {Matrix4} target */
  getMatrix(target) {
    return target.fromArray(this.#world, 16 * this.slot);
  }

  /** Where one of its model's nodes is drawn. @param {number} node The index in the GLB. @param {Matrix4} target */
  getNodeMatrix(node, target) {
    this.#model().getNodeMatrix(node, target);
    return target.premultiply(this.getMatrix(scratch));
  }

  /** The names of its model's clips. */
  get clips() {
    return this.figure?.clips.map((clip) => clip.name) ?? [];
  }

  get animators() {
    return this.figure?.animators ?? [];
  }

  /** Loops one clip alone, on all copies that share its pose. Null goes back to the map's own motion. @param {string | null} clip */
  play(clip) {
    this.#model().play(clip, this.entry.where);
  }

  /**
   * Takes a value of its model from what is showing to a new one, from now.
   * @param {string} pointer Such as /nodes/0/translation. @param {number[]} to @param {Partial<Timing>} [timing]
   */
  tweenTo(pointer, to, timing) {
    if (this.#model().isShared) {
      refuse(this.entry.where, "shares its pose with its copies; list it in loadMap's option `separate`");
    }
    this.#model().tweenTo({ ...timing, pointer, to }, `${this.entry.where}: tweenTo`);
  }

  #model() {
    return this.figure ?? refuse(this.entry.where, "is a shape, and has no model");
  }
}

const scratch = new Matrix4();
