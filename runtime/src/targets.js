// What a JSON pointer into a GLB stands for in three.js.

/** @import { Object3D } from "three" */
/** @import { GLTF } from "three/addons/loaders/GLTFLoader.js" */

/** @typedef {{rest: number[], write: (values: Float64Array) => void}} Target */

/** @type {Record<string, string>} */
const NAMES = {
  translation: "position",
  rotation: "quaternion",
  scale: "scale",
  "pbrMetallicRoughness/baseColorFactor": "color",
  "pbrMetallicRoughness/metallicFactor": "metalness",
  "pbrMetallicRoughness/roughnessFactor": "roughness",
  emissiveFactor: "emissive",
  "extensions/KHR_materials_emissive_strength/emissiveStrength": "emissiveIntensity",
  color: "color",
  intensity: "intensity",
};

/** @param {any[]} owners @param {string | number} key @param {number} [factor] From glTF's number to that of three.js. @returns {Target | undefined} */
function field(owners, key, factor = 1) {
  const first = owners[0]?.[key];
  if (first === undefined) return undefined;
  const isNumber = typeof first === "number";
  const hasAlpha = key === "color" && owners[0].isMaterial;
  return {
    rest: isNumber ? [first / factor] : [...first.toArray(), ...(hasAlpha ? [owners[0].opacity] : [])],
    write(values) {
      for (let i = 0; i < owners.length; i++) {
        if (isNumber) owners[i][key] = factor * values[0];
        else owners[i][key].fromArray(values);
        if (hasAlpha) owners[i].opacity = values[3];
      }
    },
  };
}

/** @param {GLTF} gltf @param {Object3D[]} nodes @param {string} pointer @param {number} lightScale */
export function targetOf({ scene, parser }, nodes, pointer, lightScale) {
  const [, kind, number, path] = /\/(nodes|materials|lights)\/(\d+)\/(.+)/.exec(pointer) ?? [];
  const index = Number(number);
  /** A node and what the loader made for its primitives or its light. @param {Object3D | undefined} node @returns {any[]} */
  const parts = (node) =>
    node ? [node, ...node.children.filter((one) => !nodes.includes(one)).flatMap(parts)] : [];
  if (kind === "nodes" && path.startsWith("weights/")) {
    const weights = parts(nodes[index]).map((one) => one.morphTargetInfluences);
    return field(weights.filter(Boolean), Number(path.slice("weights/".length)));
  }
  if (kind === "nodes") return field([nodes[index]], NAMES[path]);
  if (kind === "lights") {
    const lit = nodes.filter((_, i) => parser.json.nodes[i].extensions?.KHR_lights_punctual?.light === index);
    return field(
      lit.flatMap(parts).filter((one) => one.isLight),
      NAMES[path],
      lightScale,
    );
  }
  const materials = new Set();
  scene.traverse((/** @type {any} */ one) => {
    if (one.material && parser.associations.get(one.material)?.materials === index)
      materials.add(one.material);
  });
  return field([...materials], NAMES[path]);
}
