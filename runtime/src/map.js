import { Group } from "three";
import { Carried } from "./carrying.js";
import { drawAlone, drawCopies, drawShapes, isMirrored } from "./drawing.js";
import { Idlers } from "./idle.js";
import { compose } from "./prop.js";
import { Water } from "./sea.js";

/** @import { Matrix4 } from "three" */
/** @import { Clock } from "./clocks.js" */
/** @import { Drawing } from "./drawing.js" */
/** @import { ColliderEntry, SeaEntry } from "./layout.js" */
/** @import { Prop } from "./prop.js" */
/** @import { Timeline } from "./timeline.js" */

/** @typedef {ColliderEntry & {prop: string, matrix: Matrix4}} Collider `matrix` places the shape in the map, at rest. */

/** @template T @param {T[]} items @param {(item: T) => unknown} keyOf @returns {T[][]} */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** A loaded map. */
export class SwayMap {
  /** Add it to a scene. */
  group = new Group();
  /** The clocks that animators share. @type {Map<string, Clock>} */
  clocks = new Map();
  /** Holds idle motion at rest. Unless it is set, the device's setting decides. @type {boolean | undefined} */
  reducedMotion;
  #device = globalThis.matchMedia?.("(prefers-reduced-motion: reduce)");
  #clock = { seconds: 0 };
  #idlers;
  #carried;
  #waters;
  #drawings;

  /** @param {Prop[]} props Each after those that carry it. @param {SeaEntry[]} seas @param {Float32Array} world @param {Timeline} timeline */
  constructor(props, seas, world, timeline) {
    this.timeline = timeline;
    this.props = new Map(props.map((prop) => [prop.id, prop]));
    this.figures = [...new Set(props.flatMap((prop) => prop.figure ?? []))];
    /** @type {Collider[]} */
    this.colliders = props.flatMap(({ id, rest, entry: { collider } }) => {
      if (!collider) return [];
      const matrix = compose(collider.offset, collider.rotation, collider.scale).premultiply(rest);
      return { ...collider, prop: id, matrix };
    });

    const alike = grouped(props, (prop) => prop.figure ?? prop.entry.shape?.kind);
    const batches = alike.flatMap((some) => grouped(some, isMirrored));
    const inSlots = batches.flat();
    for (const [slot, prop] of inSlots.entries()) {
      prop.slot = slot;
      world.set(prop.rest.elements, 16 * slot);
      prop.figure?.addPlayers(prop.entry, this.clocks);
    }
    /** @type {Drawing[]} */
    this.#drawings = batches.flatMap((some) => {
      const { figure } = some[0];
      if (!figure) return drawShapes(some);
      return figure.isShared ? drawCopies(some, figure, world) : drawAlone(some[0], figure);
    });

    const rises = new Float64Array(props.length);
    const idling = inSlots.filter((prop) => prop.entry.idleMotion?.enabled);
    this.#idlers = grouped(idling, ({ entry }) => `${entry.idleMotion?.kind} ${entry.sea}`).map(
      (some) => new Idlers(some, world, rises, seas[some[0].entry.sea ?? -1]),
    );
    this.#carried = props
      .filter(({ entry }) => entry.parent || entry.base || entry.attachment)
      .map((prop) => new Carried(prop, this.props, world, rises));
    this.#waters = seas.map((sea) => new Water(sea));
    /** The meshes of the seas, to hide or to give another material. */
    this.seas = this.#waters.map((water) => water.mesh);
    for (const object of [...this.seas, ...this.#drawings.map((one) => one.object)]) this.group.add(object);
    this.update(0);
  }

  /** Poses everything. @param {number} seconds The game's clock: a running time, and not a step. */
  update(seconds) {
    const { timeline, figures } = this;
    const still = this.reducedMotion ?? this.#device?.matches ?? false;
    this.#clock.seconds = seconds;
    timeline.follow(this.#clock);
    for (let i = 0; i < figures.length; i++) {
      figures[i].update(still);
      if (figures[i].isShared) figures[i].gltf.scene.updateMatrixWorld();
    }
    for (let i = 0; i < this.#idlers.length; i++) {
      if (still) this.#idlers[i].rest();
      else this.#idlers[i].update(timeline);
    }
    for (let i = 0; i < this.#carried.length; i++) this.#carried[i].update();
    for (let i = 0; i < this.#waters.length; i++) this.#waters[i].update(timeline, still);
    for (let i = 0; i < this.#drawings.length; i++) this.#drawings[i].update();
  }

  /** Takes it out of its scene, and frees what it holds on the GPU. */
  dispose() {
    this.group.removeFromParent().traverse((one) => {
      const { geometry, material, skeleton } = /** @type {any} */ (one);
      const textures = Object.values(material ?? {}).filter((value) => value?.isTexture);
      for (const held of [one, geometry, material, skeleton, ...textures]) held?.dispose?.();
    });
  }
}
