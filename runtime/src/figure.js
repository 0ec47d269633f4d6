import { Animator } from "./animator.js";
import { Channel } from "./channel.js";
import { refuse } from "./checks.js";
import { Change, Clock } from "./clocks.js";
import { readTween } from "./layout.js";
import { Playback } from "./playback.js";
import { targetOf } from "./targets.js";

/** @import { Matrix4, Object3D } from "three" */
/** @import { GLTF } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Clip } from "./clips.js" */
/** @import { Entry } from "./layout.js" */
/** @import { Moment } from "./timeline.js" */

const START = { seconds: 0 };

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
  /** Called when something starts to move it. */
  onWake = () => {};
  /** What the prop that it is posed for plays. @type {Playback} */
  #playback;
  /** One clip that all its props play in place of their own. @type {Playback | undefined} */
  #alone;
  /** @type {Map<string, Playback>} */
  #playbacks = new Map();
  #usual;
  #isStill = false;
  #hasTweens = false;
  #now;
  #lightScale;

  /** @param {GLTF} gltf @param {Object3D[]} nodes @param {Clip[]} clips @param {Set<string>} sources The clips that are for animators. @param {Moment} now @param {number} lightScale */
  constructor(gltf, nodes, clips, sources, now, lightScale) {
    this.gltf = gltf;
    this.nodes = nodes;
    this.clips = clips;
    this.#now = now;
    this.#lightScale = lightScale;
    const first = clips.find((clip) => !sources.has(clip.name));
    this.#usual = first ? [{ clip: first, offsetSeconds: 0 }] : [];
    this.#playback = this.#bind([]);
  }

  /** Whether anything moves it, so that it needs updates. */
  get moves() {
    const playing = this.#alone ? [this.#alone] : [...this.#playbacks.values()];
    return playing.some((one) => one.moves) || this.animators.length > 0 || this.#hasTweens;
  }

  /** Whether its props have different poses. */
  get varies() {
    return this.#playbacks.size > 1 && !this.#alone;
  }

  /** Returns what a prop plays. Props that play the same share it. @param {Pick<Entry, "where"> & Partial<Entry>} entry */
  playbackOf({ parts, where }) {
    const key = JSON.stringify(parts ?? null);
    const own = parts?.map((part, i) => ({
      ...part,
      clip: this.#clip(part.clip, `${where}.parts[${i}].clip`),
    }));
    this.#playback = this.#playbacks.get(key) ?? this.#bind(own ?? this.#usual);
    this.#playbacks.set(key, this.#playback);
    return this.#playback;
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
    if (!tween.enabled) return;
    channel.tweens.add(new Change(tween, tween.to));
    this.#hasTweens = true;
    this.onWake();
  }

  /** @param {string | null} name @param {string} where */
  play(name, where) {
    this.#alone =
      name === null ? undefined : this.#bind([{ clip: this.#clip(name, where), offsetSeconds: 0 }]);
    this.onWake();
  }

  /** @param {boolean} still Holds the model's own clips at the map's first moment, for those have its parts' idle motion. */
  update(still) {
    this.#isStill = still;
    this.#pose();
  }

  /** Poses it as one of its props is now. @param {Playback} playback */
  poseFor(playback) {
    if (playback === this.#playback) return;
    this.#playback = playback;
    this.#pose();
  }

  #pose() {
    const playback = this.#alone ?? this.#playback;
    this.#read(this.#now);
    if (this.#isStill && !this.#alone) playback.read(START);
    for (let i = 0; i < this.channels.length; i++) {
      const channel = this.channels[i];
      channel.readBaked(playback.sources.get(channel));
      if (!this.#alone) channel.blend(this.#now);
      channel.write(channel.value);
    }
  }

  /** @param {{clip: Clip, offsetSeconds: number}[]} parts */
  #bind(parts) {
    return new Playback(parts, (pointer) => this.#channel(pointer));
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
    (this.#alone ?? this.#playback).read(moment);
    for (let i = 0; i < this.animators.length; i++) this.animators[i].read(moment);
  }

  /** @param {string} name @param {string} where */
  #clip(name, where) {
    return this.clips.find((clip) => clip.name === name) ?? refuse(where, `the model has no clip "${name}"`);
  }

  /** @param {string} pointer */
  #channel(pointer) {
    const target =
      !this.#byPointer.has(pointer) && targetOf(this.gltf, this.nodes, pointer, this.#lightScale);
    if (target) {
      const node = /^\/nodes\/(\d+)\/\w+$/.exec(pointer);
      const isBone = Boolean(node && "isBone" in this.nodes[Number(node[1])]);
      const channel = new Channel(target, pointer.endsWith("/rotation"), isBone, (one, moment) => {
        this.#read(moment);
        one.readBaked((this.#alone ?? this.#playback).sources.get(one));
        one.blend(moment);
      });
      this.channels.push(channel);
      this.#byPointer.set(pointer, channel);
    }
    return this.#byPointer.get(pointer);
  }
}
