// Reads a map's JSON, as docs/map.md describes it.

import {
  choice,
  color,
  direction,
  flag,
  index,
  list,
  name,
  number,
  numbers,
  object,
  optional,
  refuse,
  table,
  text,
} from "./checks.js";

const VERSION = 1;
const ZERO = [0, 0, 0];
const ONE = [1, 1, 1];
const EASINGS = /** @type {const} */ (["step", "linear", "in", "out", "in-out"]);

const turnAndScale = { rotation: direction([0, 0, 0, 1]), scale: numbers(3, ONE) };
const localPlace = { offset: numbers(3, ZERO), ...turnAndScale };

/** @param {typeof EASINGS[number]} easing */
const timing = (easing) => ({
  enabled: flag(true),
  startSeconds: number(0),
  durationSeconds: number(0.5, 0),
  easing: choice(EASINGS, easing),
});
export const readFade = table({ ...timing("in-out"), weight: number(0, 0, 100) });
export const readTween = table({ ...timing("linear"), pointer: name, to: list(number()) });

const readClock = table({
  startSeconds: number(0),
  speed: number(1),
  loop: flag(true),
  stopSeconds: optional(number()),
  name: text,
  speedKeys: list(numbers(2)),
});

const readAnimator = table({
  clip: name,
  priority: number(0, 0, 10),
  weight: number(100, 0, 100),
  weightKeys: list(numbers(2)),
  clock: readClock,
  fades: list(readFade),
  morphTargets: list(index),
});

/** @param {any} value @param {string} where */
const readIdle = (value, where) =>
  table({
    kind: choice(/** @type {const} */ (["float", "sway"])),
    enabled: flag(true),
    periodSeconds: number(value.kind === "sway" ? 3 : 5, 0.001),
    height: number(0.04),
    rollRadians: number(0.04),
    pitchRadians: number(0.02),
    waves: flag(true),
    angleRadians: number(0.07),
    axis: direction([1, 0, 0]),
    pivot: numbers(3, ZERO),
    seed: optional(number()),
  })(value, where);

const readCollider = table({
  shape: choice(/** @type {const} */ (["sphere", "capsule", "box", "plane", "mesh"])),
  radius: optional(number(undefined, 1e-5)),
  length: optional(number(undefined, 0)),
  size: optional(numbers(3, undefined, 0)),
  inside: optional(flag(false)),
  group: optional(choice(/** @type {const} */ (["none", "world", "entity"]))),
  node: optional(index),
  ...localPlace,
});

const readShape = table({
  kind: choice(/** @type {const} */ (["box", "sphere", "cylinder"]), "box"),
  size: numbers(3, ONE, 0),
  offset: numbers(3, ZERO),
  color,
});

const readProp = table({
  model: optional(name),
  shape: optional(readShape),
  position: numbers(2, [0, 0]),
  elevation: number(0),
  ...turnAndScale,
  idleMotion: optional(readIdle),
  sea: optional(index),
  base: optional(name),
  parent: optional(name),
  collider: optional(readCollider),
  animators: list(readAnimator),
  tweens: list(readTween),
  attachment: optional(table({ prop: name, node: index, ...localPlace })),
});

const readSea = table({
  level: number(0),
  center: numbers(2, [0, 0]),
  size: numbers(2, [50, 50], 0),
  color,
  waves: list(
    table({
      amplitude: number(0.1, 0),
      wavelength: number(10, 0.001),
      periodSeconds: number(5, 0.001),
      direction: direction([1, 0]),
      phaseRadians: number(0),
    }),
  ),
});

/** @typedef {ReturnType<typeof readProp> & {id: string, where: string}} Entry A prop, with all defaults. */
/** @typedef {ReturnType<typeof readSea>} SeaEntry */
/** @typedef {ReturnType<typeof readAnimator>} AnimatorEntry */
/** @typedef {ReturnType<typeof readClock>} ClockEntry */
/** @typedef {ReturnType<typeof readCollider>} ColliderEntry */
/** @typedef {{startSeconds: number, durationSeconds: number, easing: typeof EASINGS[number]}} Timing */

/** @param {Entry} entry @param {number} seas */
function checkLinks({ where, model, shape, sea }, seas) {
  if (!model === !shape) refuse(where, "needs either a model or a shape");
  if (model && (/^\/|[:\\]|(^|\/)\.\.\//.test(model) || !/\.glb$/i.test(model))) {
    refuse(`${where}.model`, "must be a .glb file in the map's folder, or below it");
  }
  if (sea !== undefined && sea >= seas)
    refuse(`${where}.sea`, `must be the index of one of the ${seas} seas`);
}

/** The entries, each after those that carry it. @param {Map<string, Entry>} entries */
function inCarryingOrder(entries) {
  /** @type {Set<Entry>} */
  const done = new Set();
  /** @param {Entry} entry @param {Entry[]} carried */
  function visit(entry, carried) {
    if (done.has(entry)) return;
    if (carried.includes(entry)) refuse(entry.where, "is carried by itself, through bases or parents");
    const links = { base: entry.base, parent: entry.parent, "attachment.prop": entry.attachment?.prop };
    for (const [key, id] of Object.entries(links)) {
      if (id === undefined) continue;
      visit(entries.get(id) ?? refuse(`${entry.where}.${key}`, `no prop has the id "${id}"`), [
        ...carried,
        entry,
      ]);
    }
    done.add(entry);
  }
  for (const entry of entries.values()) visit(entry, []);
  return [...done];
}

/** @param {unknown} data @param {string} source Names the map in errors. */
export function readLayout(data, source) {
  const { $schema: _, version = VERSION, seas, props, ...others } = object(data, source);
  if (version !== VERSION) {
    const advice = version > VERSION ? "; this map needs a newer runtime" : "";
    refuse(`${source}: version`, `must be ${VERSION}, and is ${JSON.stringify(version)}${advice}`);
  }
  for (const key of Object.keys(others)) refuse(`${source}: ${key}`, "unknown key");
  const waters = list(readSea)(seas, `${source}: seas`);
  /** @type {Map<string, Entry>} */
  const entries = new Map();
  for (const [id, value] of Object.entries(object(props, `${source}: props`))) {
    const where = `${source}: props.${id}`;
    const entry = { ...readProp(value, where), id, where };
    checkLinks(entry, waters.length);
    entries.set(id, entry);
  }
  return { seas: waters, entries: inCarryingOrder(entries) };
}
