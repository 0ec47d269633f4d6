import { Animator } from "./animator.js";
import { Channel } from "./channel.js";
import { refuse } from "./checks.js";
import { fit } from "./clips.js";
import { Change, Clock } from "./clocks.js";
import { readTween } from "./layout.js";
import { targetOf } from "./targets.js";

/** @import { Matrix4, Object3D } from "three" */
/** @import { GLTF } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Clip } from "./clips.js" */
/** @import { Entry } from "./layout.js" */
/** @import { Moment } from "./timeline.js" */

/** A loaded model and its pose. */
export class Figure {
  /** Whether several props are drawn with it. */
  isShared = false;
  /** @type {Animator[]} */
  animators = [];
  /** @type {Channel[]} */
  channels = [];
  /** @type {Map<string, Channel>} */
  #byPointer = new Map();
  /** @type {Clip | undefined} */
  #baked;
  #isAlone = false;
  #inClip = { seconds: 0 };
  #usual;
  #now;

  /** @param {GLTF} gltf @param {Object3D[]} nodes @param {Clip[]} clips @param {Set<string>} sources The clips that are for animators. @param {Moment} now */
  constructor(gltf, nodes, clips, sources, now) {
    this.gltf = gltf;
    this.nodes = nodes;
    this.clips = clips;
    this.#now = now;
    this.#usual = clips.find((clip) => !sources.has(clip.name));
    this.play(null, "");
  }

  /** @param {Entry} entry @param {Map<string, Clock>} clocks The map's named ones. */
  addPlayers({ animators, tweens, where }, clocks) {
    const changed = () => {
      for (const channel of this.channels) channel.tweens.restart(this.#now.seconds);
    };
    for (const [number, entry] of animators.entries()) {
      const clip = this.#clip(entry.clip, `${where}.animators[${number}].clip`);
      const clock = clocks.get(entry.clock.name) ?? new Clock(entry.clock, this.#now);
      if (clock.name) clocks.set(clock.name, clock);
      const animator = new Animator(entry, clip, clock, this.#now, changed);
      this.animators.push(animator);
      for (const [pointer, track] of clip.tracks) {
        const morph = /\/weights\/(\d+)$/.exec(pointer);
        if (morph && entry.morphTargets.length && !entry.morphTargets.includes(Number(morph[1]))) continue;
        this.#channel(pointer)?.parts.push({ animator, track, share: 0 });
      }
    }
    for (const [number, tween] of tweens.entries()) this.tweenTo(tween, `${where}.tweens[${number}]`);
  }

  /** @param {object} values @param {string} where */
  tweenTo(values, where) {
    const tween = readTween({ startSeconds: this.#now.seconds, ...values }, where);
    const channel =
      this.#channel(tween.pointer) ?? refuse(`${where}.pointer`, `the model has no ${tween.pointer}`);
    if (tween.to.length !== channel.rest.length)
      refuse(`${where}.to`, `must be ${channel.rest.length} numbers`);
    if (tween.enabled) channel.tweens.add(new Change(tween, tween.to));
  }

  /** @param {string | null} name @param {string} where */
  play(name, where) {
    this.#baked = name === null ? this.#usual : this.#clip(name, where);
    this.#isAlone = name !== null;
    for (const pointer of this.#baked?.tracks.keys() ?? []) this.#channel(pointer);
    for (const [pointer, channel] of this.#byPointer) channel.baked = this.#baked?.tracks.get(pointer);
  }

  /** @param {boolean} still Holds the model's own clip at its start, for that has its parts' idle motion. */
  update(still) {
    this.#read(this.#now);
    if (still && !this.#isAlone) this.#inClip.seconds = 0;
    for (let i = 0; i < this.channels.length; i++) {
      const channel = this.channels[i];
      channel.readBaked(this.#inClip);
      if (!this.#isAlone) channel.blend(this.#now);
      channel.write(channel.value);
    }
  }

  /** In the model's own coordinates. @param {number} node @param {Matrix4} target */
  getNodeMatrix(node, target) {
    target.identity();
    /** @type {Object3D | null} */
    let one = this.nodes[node] ?? refuse("getNodeMatrix", `the model has no node ${node}`);
    for (; one && one !== this.gltf.scene; one = one.parent) {
      one.updateMatrix();
      target.premultiply(one.matrix);
    }
    return target;
  }

  /** @param {Moment} moment */
  #read(moment) {
    this.#inClip.seconds = moment.seconds;
    if (this.#baked) fit(this.#inClip, this.#baked, true);
    for (let i = 0; i < this.animators.length; i++) this.animators[i].read(moment);
  }

  /** @param {string} name @param {string} where */
  #clip(name, where) {
    return this.clips.find((clip) => clip.name === name) ?? refuse(where, `the model has no clip "${name}"`);
  }

  /** @param {string} pointer */
  #channel(pointer) {
    const target = !this.#byPointer.has(pointer) && targetOf(this.gltf, this.nodes, pointer);
    if (target) {
      const node = /^\/nodes\/(\d+)\/\w+$/.exec(pointer);
      const isBone = Boolean(node && "isBone" in this.nodes[Number(node[1])]);
      const channel = new Channel(target, pointer.endsWith("/rotation"), isBone, (one, moment) => {
        this.#read(moment);
        one.readBaked(this.#inClip);
        one.blend(moment);
      });
      this.channels.push(channel);
      this.#byPointer.set(pointer, channel);
    }
    return this.#byPointer.get(pointer);
  }
}
