"""The package that `npm pack` makes, in a game that has installed it."""

import json
import re
import subprocess
import tarfile

import build
import live
import pytest
from outside import ROOT, chromium, node

# The manual's own lines run between these two parts.
BEFORE = """
import { AnimationMixer, Mesh, MeshBasicMaterial, Object3D, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { attachSprings, loadModel } from "swaykit-runtime";

export async function load(/** @type {string} */ url) {
  for (const sea of (await loadModel(url)).seas) sea.material = new MeshBasicMaterial();
}

export async function swing(/** @type {string} */ url) {
  const gltf = await new GLTFLoader().parseAsync(await (await fetch(url)).arrayBuffer(), "");
  const mixer = new AnimationMixer(gltf.scene);
  const [ball, camera, delta] = [new Mesh().translateY(9), new Object3D(), 1 / 60];
"""
AFTER = """
  for (let frame = 0; frame < 60; frame++) springs.update(delta);
  return gltf.scene.getObjectByName("b4")?.getWorldPosition(new Vector3()).x;
}
Object.assign(globalThis, { load, swing });
"""
IN_NODE = """
import { readFileSync } from "node:fs";
import { swing } from "./game.js";
console.log(await swing(`data:;base64,${readFileSync("public/live.glb").toString("base64")}`));
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_package_is_small_and_works_in_node_vite_and_strict_typescript(scene, tmp_path):
    browser, modules = chromium(), tmp_path / "node_modules"
    run("npm", "pack", ROOT / "runtime", cwd=tmp_path)
    (packed,) = tmp_path.glob("*.tgz")
    assert packed.stat().st_size < 150_000
    with tarfile.open(packed) as archive:
        archive.extractall(modules, filter="data")
    package = (modules / "package").rename(modules / "swaykit-runtime")
    # npm would install the package's peers, and nothing else.
    for peer in json.loads((package / "package.json").read_bytes())["peerDependencies"]:
        (modules / peer).parent.mkdir(exist_ok=True)
        (modules / peer).symlink_to(ROOT / "node_modules" / peer)

    (tmp_path / "public").mkdir()
    build.skin(build.tail(moving=False))
    live.export_both(tmp_path / "public")
    manual = re.search(
        r"```js\nimport.*?\n(.*?)```", (ROOT / "docs/live-springs.md").read_text(), re.S
    )[1]
    assert len(manual.strip().splitlines()) < 10
    (tmp_path / "game.js").write_text(BEFORE + manual + AFTER)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "index.html").write_text('<script type="module" src="/game.js"></script>')

    strict = "--strict", "--checkJs", "--noEmit", "--module", "nodenext", "--target", "es2022"
    run(ROOT / "node_modules/.bin/tsc", *strict, "game.js", cwd=tmp_path)
    blown = float(run("node", "--input-type=module", "--eval", IN_NODE, cwd=tmp_path))
    assert blown > 0.005
    assert node("bundle.mjs", browser, tmp_path) == [[pytest.approx(blown), False, True]] * 2
