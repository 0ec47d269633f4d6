import { fit } from "./clips.js";

/** @import { Channel } from "./channel.js" */
/** @import { Clip, Track } from "./clips.js" */
/** @import { Moment } from "./timeline.js" */

/** @typedef {{track: Track, moment: Moment}} Source A channel's keys, and the time in their clip. */

/** Clips that loop side by side, each at its own phase. */
export class Playback {
  /** @type {Map<Channel, Source>} */
  sources = new Map();
  #parts;

  /** @param {{clip: Clip, offsetSeconds: number}[]} parts @param {(pointer: string) => Channel | undefined} channelAt */
  constructor(parts, channelAt) {
    this.#parts = parts.map(({ clip, offsetSeconds }) => ({ clip, offsetSeconds, moment: { seconds: 0 } }));
    for (const { clip, moment } of this.#parts) {
      for (const [pointer, track] of clip.tracks) {
        const channel = channelAt(pointer);
        if (channel) this.sources.set(channel, { track, moment });
      }
    }
    this.moves = [...this.sources.values()].some((source) => source.track.changes);
  }

  /** Finds the time in each clip. @param {Moment} now */
  read(now) {
    for (let i = 0; i < this.#parts.length; i++) {
      const part = this.#parts[i];
      part.moment.seconds = now.seconds + part.offsetSeconds;
      fit(part.moment, part.clip, true);
    }
  }
}
