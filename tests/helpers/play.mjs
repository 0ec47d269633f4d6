// Loads a map from a folder, and prints what a script returns or the error that stopped it.
import { Session } from "node:inspector";
import * as three from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import * as runtime from "../../runtime/src/index.js";
import { serve } from "../../runtime/viewer/serve.js";

// Node cannot decode an image, so each becomes a stand-in that the tests can count.
globalThis.self = globalThis;
globalThis.imagesDecoded = 0;
globalThis.createImageBitmap = async () => ({ width: 1, height: 1, number: ++globalThis.imagesDecoded });

const [folder, name, script, options] = process.argv.slice(2);
const { server, url } = await serve(folder);

/** Where the renderer would put the vertices of all that is drawn but the seas. */
function vertices(map) {
  const points = [];
  map.group.updateMatrixWorld(true);
  map.group.traverse((mesh) => {
    if (!mesh.isMesh || map.seas.includes(mesh)) return;
    for (let copy = 0; copy < (mesh.isInstancedMesh ? mesh.count : 1); copy++) {
      const matrix = new three.Matrix4();
      if (mesh.isInstancedMesh) mesh.getMatrixAt(copy, matrix);
      for (let i = 0; i < mesh.geometry.attributes.position.count; i++) {
        const point = three.Mesh.prototype.getVertexPosition.call(mesh, i, new three.Vector3());
        if (mesh.isSkinnedMesh) three.SkinnedMesh.prototype.applyBoneTransform.call(mesh, i, point);
        points.push(point.applyMatrix4(matrix).applyMatrix4(mesh.matrixWorld).toArray());
      }
    }
  });
  return points;
}

/** The matrices of all props, and of their models' nodes by name. */
function matrices(map) {
  const found = {};
  for (const [id, prop] of map.props) {
    found[id] = prop.getMatrix(new three.Matrix4()).elements;
    for (const [i, node] of prop.figure?.gltf.parser.json.nodes.entries() ?? []) {
      found[`${id}/${node.name}`] = prop.getNodeMatrix(i, new three.Matrix4()).elements;
    }
  }
  return found;
}

/** The world positions of a model's nodes. */
function places(gltf, nodes) {
  gltf.scene.updateWorldMatrix(true, true);
  return nodes.map((node) => new three.Vector3().setFromMatrixPosition(node.matrixWorld).toArray());
}

/** A model as a game has it, with a mixer that plays one clip, once or in a loop. */
async function game(address, clip, { loop = false, givesMixer = true } = {}) {
  const gltf = await new GLTFLoader().parseAsync(await (await fetch(address)).arrayBuffer(), "");
  const nodes = await gltf.parser.getDependencies("node");
  const mixer = new three.AnimationMixer(gltf.scene);
  if (clip) {
    const action = mixer.clipAction(gltf.animations.find((one) => one.name === clip));
    action.clampWhenFinished = true;
    action.setLoop(loop ? three.LoopRepeat : three.LoopOnce).play();
  }
  const springs = await runtime.attachSprings(gltf, givesMixer ? { mixer } : {});
  const update = (seconds) => {
    if (!givesMixer) mixer.update(seconds);
    springs.update(seconds);
  };
  return { gltf, model: gltf.scene, nodes, mixer, springs, update, places: () => places(gltf, nodes) };
}

// V8 counts the calls of only those functions that first run after this.
const session = new Session();
if (script.includes("calls(")) {
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true });
}

/** How many calls of the runtime's functions, and of three.js's, some work makes. */
function calls(work) {
  let count = 0;
  session.post("Profiler.takePreciseCoverage");
  work();
  session.post("Profiler.takePreciseCoverage", (_, { result }) => {
    const scripts = result.filter((one) => /\/(runtime|three)\//.test(one.url));
    for (const { ranges } of scripts.flatMap((one) => one.functions)) count += ranges[0].count;
  });
  return count;
}

try {
  const address = `${url}export/${encodeURIComponent(name)}`;
  const load = name.endsWith(".json") ? runtime.loadMap : runtime.loadModel;
  const map = await load(address, JSON.parse(options));
  const at = (seconds, read) => {
    map.update(seconds);
    return read(map);
  };
  const given = {
    runtime,
    address,
    map,
    three,
    at,
    vertices,
    matrices,
    calls,
    game: game.bind(null, address),
  };
  const AsyncFunction = game.constructor;
  const result = await new AsyncFunction(...Object.keys(given), script)(...Object.values(given));
  console.log(JSON.stringify({ result }));
} catch (error) {
  console.log(JSON.stringify({ error: error.message }));
}
server.close();
server.closeAllConnections();
