// The runtime's update of 10,000 props or instances, against a plain loop over as many instance matrices.
import { InstancedMesh, Matrix4, Quaternion, Vector3 } from "three";
import { loadMap } from "../runtime/src/index.js";

const COUNT = 10_000;
const LAPS = 200;
const ROUNDS = 15;
const TRIANGLE = {
  asset: { version: "2.0" },
  scene: 0,
  scenes: [{ nodes: [0] }],
  nodes: [{ mesh: 0 }],
  meshes: [{ primitives: [{ attributes: { POSITION: 0 } }] }],
  accessors: [{ componentType: 5126, count: 3, type: "VEC3", min: [0, 0, 0], max: [0, 0, 0] }],
};
const WAVES = [7, 11, 17].map((wavelength) => ({ wavelength, direction: [1, wavelength / 10] }));

function load(props) {
  const layout = { version: 2, props, seas: [{ size: [1, 1], waves: WAVES }] };
  globalThis.fetch = async (url) => Response.json(url.pathname.endsWith(".glb") ? TRIANGLE : layout);
  return loadMap("file:///a.map.json");
}

function copies(kind, more = {}) {
  const props = Array.from({ length: COUNT }, (_, n) => [
    `p${n}`,
    {
      model: "a.glb",
      position: [n % 100, n / 100],
      idleMotion: kind && { kind, seed: n, pivot: [0, 1, 0] },
      ...more,
    },
  ]);
  return load(Object.fromEntries(props));
}

function scatter(idleMotion) {
  const packed = (Type, row) =>
    Buffer.from(new Type(Array.from({ length: COUNT }, (_, n) => row(n)).flat()).buffer).toString("base64");
  const group = {
    model: "a.glb",
    count: COUNT,
    positions: packed(Float32Array, (n) => [n % 100, 0, n / 100]),
    rotations: packed(Int16Array, (n) => [0, n, 0, 1]),
    scales: packed(Float32Array, () => 1.5),
    phases: packed(Uint16Array, (n) => 977 * n),
  };
  return load({ field: { scatter: { idleMotion, groups: [group] } } });
}

function plainLoop() {
  const mesh = new InstancedMesh(undefined, undefined, COUNT);
  const matrix = new Matrix4();
  const all = Array.from({ length: COUNT }, (_, n) => ({
    place: new Vector3(n % 100, 0.5, n / 100),
    turn: new Quaternion(0, Math.sin(n), 0, Math.cos(n)),
    scale: new Vector3(1.5, 1.5, 1.5),
  }));
  return () => {
    for (let n = 0; n < COUNT; n++)
      mesh.setMatrixAt(n, matrix.compose(all[n].place, all[n].turn, all[n].scale));
    mesh.instanceMatrix.needsUpdate = true;
  };
}

const updates = new Map([["plain", plainLoop()]]);
for (const [label, make] of [
  ["still props", () => copies()],
  ["sways", () => copies("sway")],
  ["floats", () => copies("float")],
  ["floats on three waves", () => copies("float", { sea: 0 })],
  ["swaying instances", () => scatter({ kind: "sway" })],
  ["swaying instances in gusts", () => scatter({ kind: "sway", gustRadians: 0.4 })],
]) {
  const map = await make();
  updates.set(label, (seconds) => map.update(seconds));
}

// They take turns, so that a busy moment of the machine favors none.
const best = {};
for (let round = 0; round < ROUNDS; round++) {
  for (const [label, update] of updates) {
    const start = performance.now();
    for (let lap = 0; lap < LAPS; lap++) update(lap / 60);
    best[label] = Math.min(best[label] ?? Number.POSITIVE_INFINITY, (performance.now() - start) / LAPS);
  }
}
for (const [label, time] of Object.entries(best)) {
  console.log(`${COUNT} ${label}: ${time.toFixed(3)} ms, ${(time / best.plain).toFixed(2)} of plain`);
}
