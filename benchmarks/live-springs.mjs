// A step of live springs against three-vrm's, on the files that live_springs.py has put in a folder.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { VRMSpringBoneLoaderPlugin } from "@pixiv/three-vrm-springbone";
import { AnimationMixer } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { attachSprings } from "../runtime/src/index.js";

const STEP = 1 / 60;
const LAPS = 120;
const ROUNDS = 15;

async function load(name, clip, isVrm) {
  const loader = new GLTFLoader().register(() => ({ name: "no images", loadTexture: async () => null }));
  if (isVrm) loader.register((parser) => new VRMSpringBoneLoaderPlugin(parser));
  const gltf = await loader.parseAsync(new Uint8Array(readFileSync(join(process.argv[2], name))).buffer, "");
  const mixer = new AnimationMixer(gltf.scene);
  mixer.clipAction(gltf.animations.find((one) => one.name === clip)).play();
  const springs = isVrm ? gltf.userData.vrmSpringBoneManager : await attachSprings(gltf);
  // A game's frames fall between the steps.
  springs.update(STEP / 3);
  return { model: gltf.scene, mixer, springs };
}

/** Returns the milliseconds that the springs alone take in a frame. Each model plays its clip, and walks in a circle. */
function timed(copies, round) {
  let total = 0;
  for (let lap = 0; lap < LAPS; lap++) {
    const angle = (round * LAPS + lap) * STEP;
    for (const { model, mixer } of copies) {
      model.position.set(Math.sin(angle), 0, Math.cos(angle));
      mixer.update(STEP);
    }
    const start = performance.now();
    for (const { springs } of copies) springs.update(STEP);
    total += performance.now() - start;
    for (const { model } of copies) model.updateMatrixWorld();
  }
  return total / LAPS;
}

for (const [label, name, clip, count] of [
  ["100 models, each a tail of 10 bones", "tail.glb", "Scene", 100],
  ["one model with 100 such tails", "tails.glb", "Scene", 1],
  ["100 foxes that walk", "fox-animations.glb", "Walk", 100],
  ["100 foxes that run", "fox-animations.glb", "Run", 100],
  ["one mannequin that idles", "dressed-mannequin.glb", "idle", 1],
  ["one mannequin that runs", "dressed-mannequin.glb", "run", 1],
]) {
  const sides = [];
  for (const isVrm of [false, true]) {
    sides.push(await Promise.all(Array.from({ length: count }, () => load(name, clip, isVrm))));
  }
  // They take turns, so that a busy moment of the machine favors neither.
  const rounds = Array.from({ length: ROUNDS }, (_, round) => sides.map((copies) => timed(copies, round)));
  const [own, vrm] = sides.map((_, side) => Math.min(...rounds.map((times) => times[side])));
  const start = performance.now();
  for (const { springs } of sides[0]) {
    springs.reset();
    springs.update(0);
  }
  const reset = (performance.now() - start) / count;
  const ratio = `${(own / vrm).toFixed(2)} of three-vrm's ${vrm.toFixed(3)} ms`;
  console.log(`${label}: ${own.toFixed(3)} ms, ${ratio}. A reset of one takes ${reset.toFixed(2)} ms`);
}
