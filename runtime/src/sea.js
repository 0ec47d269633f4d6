import { Mesh, MeshStandardMaterial, PlaneGeometry } from "three";

/** @import { SeaEntry } from "./layout.js" */
/** @import { Moment } from "./timeline.js" */

const STEPS_A_WAVE = 8;
const MOST_STEPS = 160;

/** A sea's surface above points that stay in place. */
export class Surface {
  /** @param {SeaEntry} sea @param {number[][]} points Each is x and z. */
  constructor(sea, points) {
    this.waves = sea.waves.map((wave) => {
      const scale = (2 * Math.PI) / wave.wavelength / Math.hypot(...wave.direction);
      const [kx, kz] = wave.direction.map((one) => one * scale);
      return { ...wave, kx, kz };
    });
    const angles = points.flatMap(([x, z]) =>
      this.waves.map(({ kx, kz, phaseRadians }) => kx * x + kz * z + phaseRadians),
    );
    /** For each point and wave, the sine and cosine of its angle at time 0. */
    this.starts = new Float64Array(angles.flatMap((angle) => [Math.sin(angle), Math.cos(angle)]));
    /** For each wave, kx, kz, and its amplitude times the sine and cosine of how far it has turned. */
    this.turned = new Float64Array(this.waves.flatMap(({ kx, kz }) => [kx, kz, 0, 0]));
    /** For each point, the height above the sea's level, and the slope along x and along z. */
    this.shape = new Float64Array(points.length * 3);
  }

  /** @param {Moment} moment */
  update(moment) {
    const { waves, starts, turned, shape } = this;
    for (let i = 0; i < waves.length; i++) {
      const angle = (2 * Math.PI * moment.seconds) / waves[i].periodSeconds;
      turned[4 * i + 2] = waves[i].amplitude * Math.sin(angle);
      turned[4 * i + 3] = waves[i].amplitude * Math.cos(angle);
    }
    for (let point = 0, at = 0; point < shape.length; point += 3) {
      let height = 0;
      let alongX = 0;
      let alongZ = 0;
      for (let wave = 0; wave < turned.length; wave += 4, at += 2) {
        const slope = starts[at + 1] * turned[wave + 3] + starts[at] * turned[wave + 2];
        height += starts[at] * turned[wave + 3] - starts[at + 1] * turned[wave + 2];
        alongX += slope * turned[wave];
        alongZ += slope * turned[wave + 1];
      }
      shape[point] = height;
      shape[point + 1] = alongX;
      shape[point + 2] = alongZ;
    }
  }
}

/** A sea as it is drawn. */
export class Water {
  /** @param {SeaEntry} sea */
  constructor(sea) {
    const step = Math.min(...sea.waves.map((wave) => wave.wavelength)) / STEPS_A_WAVE;
    const steps = sea.size.map((one) => Math.min(Math.ceil(one / step) || 1, MOST_STEPS));
    const geometry = new PlaneGeometry(sea.size[0], sea.size[1], steps[0], steps[1]).rotateX(-Math.PI / 2);
    this.places = geometry.attributes.position;
    this.normals = geometry.attributes.normal;
    const [x, z] = sea.center;
    const points = Array.from({ length: this.places.count }, (_, i) => [
      x + this.places.getX(i),
      z + this.places.getZ(i),
    ]);
    this.surface = new Surface(sea, points);
    this.mesh = new Mesh(geometry, new MeshStandardMaterial({ color: sea.color, roughness: 0.35 }));
    this.mesh.position.set(x, sea.level, z);
    this.mesh.frustumCulled = false;
  }

  /** @param {Moment} moment @param {boolean} still */
  update(moment, still) {
    const shape = this.surface.shape;
    if (still) shape.fill(0);
    else this.surface.update(moment);
    const places = this.places.array;
    const normals = this.normals.array;
    for (let i = 0; i < shape.length; i += 3) {
      places[i + 1] = shape[i];
      // The shader brings a normal to length 1.
      normals[i] = -shape[i + 1];
      normals[i + 2] = -shape[i + 2];
    }
    this.places.needsUpdate = true;
    this.normals.needsUpdate = true;
  }
}
