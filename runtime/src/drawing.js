// Puts props in the scene: a model that is drawn once as it is, and copies and shapes as instances.

import {
  BoxGeometry,
  Color,
  CylinderGeometry,
  InstancedBufferAttribute,
  InstancedMesh,
  Matrix4,
  MeshStandardMaterial,
  SphereGeometry,
} from "three";
import { compose } from "./prop.js";

/** @import { BufferGeometry, Material, Mesh, Object3D, SkinnedMesh } from "three" */
/** @import { Figure } from "./figure.js" */
/** @import { Prop } from "./prop.js" */

/** @typedef {{object: Object3D, update: () => void}} Drawing */

const IDENTITY = new Matrix4();
const MIRROR = new Matrix4().makeScale(-1, 1, 1);
const scratch = new Matrix4();

const SHAPES = {
  box: () => new BoxGeometry(),
  sphere: () => new SphereGeometry(0.5, 32, 16),
  cylinder: () => new CylinderGeometry(0.5, 0.5, 1, 32),
};

/** @param {Prop} prop */
export const isMirrored = (prop) => prop.rest.determinant() < 0;

/** One draw call, for props that are all mirrored or all not. */
class Batch {
  /** @param {BufferGeometry} geometry @param {Material | Material[]} material @param {Prop[]} props @param {Matrix4[]} locals For each prop, from the geometry to the prop. */
  constructor(geometry, material, props, locals) {
    this.props = props;
    this.locals = locals;
    this.object = new InstancedMesh(geometry, material, props.length);
    // Its bounds would have to be found again on every update.
    this.object.frustumCulled = false;
    // three.js turns the faces of a mirrored object over, and not those of a mirrored instance.
    this.mirrored = isMirrored(props[0]) !== locals[0].determinant() < 0;
    if (this.mirrored) this.object.scale.x = -1;
    this.readsWorld = false;
  }

  /** Draws straight from the props' own matrices, which lie side by side. @param {Float32Array} world */
  readWorld(world) {
    const start = 16 * this.props[0].slot;
    this.object.instanceMatrix = new InstancedBufferAttribute(
      world.subarray(start, start + 16 * this.props.length),
      16,
    );
    this.readsWorld = true;
  }

  update() {
    for (let i = 0; !this.readsWorld && i < this.props.length; i++) {
      this.props[i].getMatrix(scratch).multiply(this.locals[i]);
      this.object.setMatrixAt(i, this.mirrored ? scratch.premultiply(MIRROR) : scratch);
    }
    this.object.instanceMatrix.needsUpdate = true;
  }
}

/** @param {Prop[]} props Of one kind of shape. @returns {Drawing} */
export function drawShapes(props) {
  const shapes = props.flatMap((prop) => prop.entry.shape ?? []);
  const locals = shapes.map((shape) => compose(shape.offset, [0, 0, 0, 1], shape.size));
  const batch = new Batch(SHAPES[shapes[0].kind](), new MeshStandardMaterial(), props, locals);
  for (const [i, shape] of shapes.entries()) batch.object.setColorAt(i, new Color(shape.color));
  return batch;
}

/** @param {Prop} prop @param {Figure} figure @returns {Drawing} */
export function drawAlone(prop, { gltf: { scene } }) {
  scene.matrixAutoUpdate = false;
  scene.traverse((one) => {
    // A skin's bounds are those of the pose that it was first drawn in.
    if ("isSkinnedMesh" in one) one.frustumCulled = false;
  });
  return {
    object: scene,
    update() {
      prop.getMatrix(scene.matrix);
      scene.matrixWorldNeedsUpdate = true;
    },
  };
}

/** The figure stays out of the scene, so its world is the props' own coordinates. @param {Prop[]} props @param {Figure} figure @param {Float32Array} world @returns {Drawing[]} */
export function drawCopies(props, figure, world) {
  /** @type {Mesh[]} */
  const meshes = [];
  figure.gltf.scene.updateMatrixWorld();
  figure.gltf.scene.traverse((one) => "isMesh" in one && meshes.push(/** @type {Mesh} */ (one)));
  return meshes.map((mesh) => {
    const { skeleton } = /** @type {SkinnedMesh} */ (mesh);
    const local = skeleton ? IDENTITY : mesh.matrixWorld;
    const batch = new Batch(
      mesh.geometry,
      mesh.material,
      props,
      props.map(() => local),
    );
    batch.object.morphTargetInfluences = mesh.morphTargetInfluences;
    // The renderer skins whatever has these, and then places each instance.
    const skin = { isSkinnedMesh: true, skeleton, bindMatrix: IDENTITY, bindMatrixInverse: IDENTITY };
    if (skeleton) Object.assign(batch.object, skin);
    if (!batch.mirrored && (skeleton || (!figure.clips.length && local.equals(IDENTITY))))
      batch.readWorld(world);
    return batch;
  });
}
