// Float and sway for all props at once, by the formulas in docs/map.md.

import { Matrix3, Vector3 } from "three";
import { compose } from "./prop.js";
import { Surface } from "./sea.js";

/** @import { SeaEntry } from "./layout.js" */
/** @import { Prop } from "./prop.js" */
/** @import { Moment } from "./timeline.js" */

const GOLDEN = 0.6180339887498949;
const ROLL_SIN = Math.sin(1);
const ROLL_COS = Math.cos(1);
const PITCH_SIN = Math.sin(2.2);
const PITCH_COS = Math.cos(2.2);
// Up to this square of an angle, the series below are within 1e-7 of a sine and a cosine, and several times faster.
const SMALL = 0.09;

// Where things are in a prop's row of numbers. TURN is R × sign(S) by columns. PIVOT is scaled,
// and CENTER is the pivot in the world.
const TURN = 0;
const SIZE = 9;
const CENTER = 12;
const PIVOT = 15;
const SEED = 18;
const PERIOD = 20;
const PEAKS = 21;
const ANGLE = 24;
const ROW = 25;

/** @param {Prop} prop @param {number} fallbackSeed */
function rowOf({ entry, rest }, fallbackSeed) {
  const motion = /** @type {NonNullable<typeof entry.idleMotion>} */ (entry.idleMotion);
  const signs = entry.scale.map((one) => (one < 0 ? -1 : 1));
  const phase = 2 * Math.PI * (motion.seed ?? fallbackSeed) * GOLDEN;
  return [
    ...new Matrix3().setFromMatrix4(compose([0, 0, 0], entry.rotation, signs)).elements,
    ...entry.scale.map(Math.abs),
    ...new Vector3().fromArray(motion.pivot).applyMatrix4(rest),
    ...motion.pivot.map((one, axis) => one * Math.abs(entry.scale[axis])),
    Math.sin(phase),
    Math.cos(phase),
    motion.periodSeconds,
    ...(motion.kind === "float"
      ? [motion.height, motion.rollRadians, motion.pitchRadians]
      : new Vector3().fromArray(motion.axis).normalize()),
    motion.angleRadians,
  ];
}

/** Props of one kind of motion, on one sea or none. */
export class Idlers {
  /** @param {Prop[]} props @param {Float32Array} world @param {Float64Array} rises @param {SeaEntry} [sea] */
  constructor(props, world, rises, sea) {
    this.props = props;
    this.world = world;
    this.rises = rises;
    this.floats = props[0].entry.idleMotion?.kind === "float";
    this.slots = Int32Array.from(props, (prop) => prop.slot);
    this.rows = new Float64Array(props.flatMap((prop) => rowOf(prop, prop.slot)));
    this.surface =
      sea &&
      new Surface(
        sea,
        props.map((prop) => prop.entry.position),
      );
  }

  rest() {
    for (let i = 0; i < this.props.length; i++) {
      this.world.set(this.props[i].rest.elements, 16 * this.slots[i]);
      this.rises[this.slots[i]] = 0;
    }
  }

  /** @param {Moment} moment */
  // biome-ignore format: a line is a row or a column of a matrix
  update(moment) {
    const { rows, slots, world, rises, floats } = this;
    const waves = this.surface?.shape;
    this.surface?.update(moment);
    let period = 0;
    let timeSin = 0;
    let timeCos = 1;
    for (let i = 0; i < slots.length; i++) {
      const at = ROW * i;
      if (rows[at + PERIOD] !== period) {
        period = rows[at + PERIOD];
        timeSin = Math.sin((2 * Math.PI * moment.seconds) / period);
        timeCos = Math.cos((2 * Math.PI * moment.seconds) / period);
      }
      const sin = timeSin * rows[at + SEED + 1] + timeCos * rows[at + SEED];
      const cos = timeCos * rows[at + SEED + 1] - timeSin * rows[at + SEED];
      const x = rows[at + PEAKS];
      const y = rows[at + PEAKS + 1];
      const z = rows[at + PEAKS + 2];
      const a = floats ? y * (sin * ROLL_COS + cos * ROLL_SIN) : rows[at + ANGLE] * sin;
      const aa = a * a;
      const sa = aa < SMALL ? a * (1 + aa * (-1 / 6 + aa * (1 / 120))) : Math.sin(a);
      const ca = aa < SMALL ? 1 + aa * (-1 / 2 + aa * (1 / 24 - aa * (1 / 720))) : Math.cos(a);

      // The columns u, v and w of N × R × sign(S), and then of that times T.
      let ux = rows[at + TURN], uy = rows[at + TURN + 1], uz = rows[at + TURN + 2];
      let vx = rows[at + TURN + 3], vy = rows[at + TURN + 4], vz = rows[at + TURN + 5];
      let wx = rows[at + TURN + 6], wy = rows[at + TURN + 7], wz = rows[at + TURN + 8];
      let rise = 0;
      let held = 0;
      if (waves) {
        const ny = 1 / Math.sqrt(1 + waves[3 * i + 1] * waves[3 * i + 1] + waves[3 * i + 2] * waves[3 * i + 2]);
        const nx = -waves[3 * i + 1] * ny, nz = -waves[3 * i + 2] * ny, flat = 1 / (1 + ny);
        held = nx * ux + nz * uz;
        ux += nx * (uy - held * flat); uz += nz * (uy - held * flat); uy = ny * uy - held;
        held = nx * vx + nz * vz;
        vx += nx * (vy - held * flat); vz += nz * (vy - held * flat); vy = ny * vy - held;
        held = nx * wx + nz * wz;
        wx += nx * (wy - held * flat); wz += nz * (wy - held * flat); wy = ny * wy - held;
        rise = waves[3 * i];
      }
      if (floats) {
        const b = z * (sin * PITCH_COS + cos * PITCH_SIN), bb = b * b;
        const sb = bb < SMALL ? b * (1 + bb * (-1 / 6 + bb * (1 / 120))) : Math.sin(b);
        const cb = bb < SMALL ? 1 + bb * (-1 / 2 + bb * (1 / 24 - bb * (1 / 720))) : Math.cos(b);
        held = sa * ux + ca * vx; ux = ca * ux - sa * vx; vx = cb * held + sb * wx; wx = cb * wx - sb * held;
        held = sa * uy + ca * vy; uy = ca * uy - sa * vy; vy = cb * held + sb * wy; wy = cb * wy - sb * held;
        held = sa * uz + ca * vz; uz = ca * uz - sa * vz; vz = cb * held + sb * wz; wz = cb * wz - sb * held;
        rise += x * sin;
      } else {
        // Each row turns about the axis, by Rodrigues's formula.
        const sx = sa * x, sy = sa * y, sz = sa * z;
        let along = (1 - ca) * (ux * x + vx * y + wx * z), u = ux, v = vx;
        ux = ca * u + along * x + v * sz - wx * sy; vx = ca * v + along * y + wx * sx - u * sz; wx = ca * wx + along * z + u * sy - v * sx;
        along = (1 - ca) * (uy * x + vy * y + wy * z); u = uy; v = vy;
        uy = ca * u + along * x + v * sz - wy * sy; vy = ca * v + along * y + wy * sx - u * sz; wy = ca * wy + along * z + u * sy - v * sx;
        along = (1 - ca) * (uz * x + vz * y + wz * z); u = uz; v = vz;
        uz = ca * u + along * x + v * sz - wz * sy; vz = ca * v + along * y + wz * sx - u * sz; wz = ca * wz + along * z + u * sy - v * sx;
      }

      const slot = slots[i], out = 16 * slot;
      const su = rows[at + SIZE], sv = rows[at + SIZE + 1], sw = rows[at + SIZE + 2];
      const pu = rows[at + PIVOT], pv = rows[at + PIVOT + 1], pw = rows[at + PIVOT + 2];
      world[out + 14] = rows[at + CENTER + 2] - uz * pu - vz * pv - wz * pw;
      world[out + 13] = rows[at + CENTER + 1] - uy * pu - vy * pv - wy * pw + rise;
      world[out + 12] = rows[at + CENTER] - ux * pu - vx * pv - wx * pw;
      world[out] = ux * su; world[out + 1] = uy * su; world[out + 2] = uz * su;
      world[out + 4] = vx * sv; world[out + 5] = vy * sv; world[out + 6] = vz * sv;
      world[out + 8] = wx * sw; world[out + 9] = wy * sw; world[out + 10] = wz * sw;
      rises[slot] = rise;
    }
  }
}
