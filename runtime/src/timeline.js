// All that runs on every update takes and leaves its numbers in fields or typed arrays. A number that
// is passed to a call, or returned from one, can be put on the heap, which would be garbage.

/** @typedef {{seconds: number}} Moment */

/** The map's one time. It follows the game's clock, less what was paused or skipped. */
export class Timeline {
  /** Seconds from the scene's first frame. */
  seconds = 0;
  paused = false;
  #clock = 0;
  #behind = 0;

  /** @param {Moment} clock */
  follow(clock) {
    if (this.paused) this.#behind += clock.seconds - this.#clock;
    else this.seconds = clock.seconds - this.#behind;
    this.#clock = clock.seconds;
  }

  /** Jumps to a time, which shows at the next update. @param {number} seconds */
  seek(seconds) {
    this.seconds = seconds;
    this.#behind = this.#clock - seconds;
  }
}
