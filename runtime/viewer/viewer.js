import { VRMSpringBoneLoaderPlugin } from "@pixiv/three-vrm-springbone";
import {
  Box3,
  Color,
  DirectionalLight,
  HemisphereLight,
  PerspectiveCamera,
  Scene,
  Sphere,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { RectAreaLightUniformsLib } from "three/addons/lights/RectAreaLightUniformsLib.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { loadMap, loadModel } from "../src/index.js";
import { Timeline } from "../src/timeline.js";
import { element, showControls } from "./controls.js";
import { LiveSprings } from "./springs.js";

/** @import { SwayMap } from "../src/index.js" */

const SHORTEST_SCRUB = 10;
// glTF counts 683 lumens to each of Blender's watts.
const AS_IN_BLENDER = 1 / 683;

export const renderer = new WebGLRenderer({ antialias: true });
/** @type {LiveSprings | undefined} */
export let playing;

const scene = new Scene();
const camera = new PerspectiveCamera(40);
const orbit = new OrbitControls(camera, renderer.domElement);
const sun = new DirectionalLight(0xffffff, 2);
const loader = new GLTFLoader().register((parser) => new VRMSpringBoneLoaderPlugin(parser));
const timeline = new Timeline();
const reduced = matchMedia("(prefers-reduced-motion: reduce)");
let refreshControls = () => {};

/** @param {SwayMap} map */
function frameProps(map) {
  const box = new Box3();
  map.group.updateMatrixWorld(true);
  for (const one of map.group.children) {
    if (!map.seas.some((sea) => sea === one)) box.expandByObject(one);
  }
  const { center, radius } = box.isEmpty()
    ? new Sphere(new Vector3(), 10)
    : box.getBoundingSphere(new Sphere());
  orbit.target.copy(center);
  camera.position
    .set(0.5, 0.45, 1)
    .setLength(2.4 * radius)
    .add(center);
  camera.near = radius / 100;
  camera.far = radius * 100;
  resize();
}

/** @param {string} name */
async function open(name) {
  const load = name.endsWith(".glb") ? loadModel : loadMap;
  const loaded = await load(`/export/${encodeURIComponent(name)}`, {
    loader,
    lightScale: AS_IN_BLENDER,
  }).catch((error) => String(error.message));
  const map = typeof loaded === "string" ? undefined : loaded;
  if (name !== element("file").value) return map?.dispose();
  playing?.map.dispose();
  playing = map && new LiveSprings(map);
  element("error").textContent = map ? "" : loaded;
  refreshControls = showControls(map, () => playing?.restart());
  if (!map) return;
  scene.add(map.group);
  frameProps(map);
  // A map that has a sun of its own needs only the sky's light.
  sun.visible = !map.group.getObjectByProperty("isDirectionalLight", true);
  const lengths = map.figures.flatMap((figure) => figure.clips.map((clip) => clip.length));
  element("scrub").max = Math.max(SHORTEST_SCRUB, ...lengths);
}

/** @param {boolean} paused */
function pause(paused) {
  timeline.paused = paused;
  element("pause").textContent = paused ? "Play" : "Pause";
}

function resize() {
  renderer.setPixelRatio(devicePixelRatio);
  renderer.setSize(innerWidth, innerHeight);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
}

RectAreaLightUniformsLib.init();
scene.background = new Color("#bcd8ea");
sun.position.set(2, 4, 3);
scene.add(sun, new HemisphereLight(0xffffff, 0x667788, 1.6));
document.body.prepend(renderer.domElement);
addEventListener("resize", resize);
resize();

pause(reduced.matches);
reduced.onchange = () => pause(reduced.matches);
element("pause").onclick = () => pause(!timeline.paused);
element("scrub").oninput = () => {
  pause(true);
  timeline.seek(element("scrub").valueAsNumber);
};
renderer.setAnimationLoop((milliseconds) => {
  timeline.follow({ seconds: milliseconds / 1000 });
  playing?.show(timeline.seconds);
  refreshControls();
  element("seconds").value = `${timeline.seconds.toFixed(2)} s`;
  if (!timeline.paused) element("scrub").value = timeline.seconds % element("scrub").max;
  orbit.update();
  renderer.render(scene, camera);
});

/** @type {string[]} */
const names = await (await fetch("/exports.json")).json();
element("file").append(...names.map((name) => new Option(name, name)));
element("file").onchange = () => open(element("file").value);
await open(names[0]);
