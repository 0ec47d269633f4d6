"""This script compiles the solver in core/ with Zig's C compiler, which comes from PyPI."""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from addon.motion.springs import library  # noqa: E402  (Swaykit is not installed yet.)

CORE = ROOT / "core"
SOURCES = sorted((CORE / "src").glob("*.c"))
# These play a rig in a game, which Blender does not need.
RIG_SOURCES = sorted((CORE / "rig").glob("*.c"))
WASM = ROOT / "runtime/src/springs/solver.wasm.js"

# This maps each library's file to Zig's name for its platform. None needs a C library.
TARGETS = {
    "swaykit-linux-x86_64.so": "x86_64-linux-none",
    "swaykit-linux-aarch64.so": "aarch64-linux-none",
    "swaykit-macos-x86_64.dylib": "x86_64-macos.11.0",
    "swaykit-macos-aarch64.dylib": "aarch64-macos.11.0",
    "swaykit-windows-x86_64.dll": "x86_64-windows-msvc",
    "swaykit-windows-aarch64.dll": "aarch64-windows-msvc",
}

# A fused multiply-add rounds differently, and `errno` would need a C library.
LANGUAGE = ("-std=c11", "-ffp-contract=off", "-fno-math-errno", f"-I{CORE / 'include'}")
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")
_FREESTANDING = ("-ffreestanding", "-nostdlib", "-fno-stack-protector", "-fvisibility=hidden")


# The WebAssembly has these files compiled for size, which keeps the runtime's package under 150 kB.
_SELDOM_RUN = {
    *("create", "islands", "coefficients", "start", "settle", "resume", "state", "layer_order"),
    *("mesh", "deforming_mesh", "features", "triangles", "pins", "jiggle", "bumps", "bounce"),
    *("surface", "surface_contacts", "surface_distance", "surface_limbs", "surface_search"),
    *("layers", "pieces", "create_rig", "skins", "floors"),
}


def compile_for(target: str, output: Path, *arguments: object) -> None:
    """Compile and link C files, given among the `arguments`, for a platform with no C library."""
    export = '__attribute__((visibility("default")))'
    options = [f"-DSK_API={export}"]
    if "windows" in target:
        options = ["-DSK_API=__declspec(dllexport)"]
    command = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-O3", "-s"]
    command += [*LANGUAGE, *WARNINGS, *_FREESTANDING, *options, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cache:
        caches = {"ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
        subprocess.run([*command, "-o", output], check=True, env=os.environ | caches)


def build(name: str, folder: Path) -> None:
    """Build one library into a folder, with its license.

    The file is replaced and not overwritten, because a running Blender may have it loaded.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as draft:
        compile_for(TARGETS[name], Path(draft, name), "-shared", *SOURCES)
        Path(draft, name).replace(folder / name)
    shutil.copyfile(CORE / "LICENSE", folder / "LICENSE")


def build_wasm() -> None:
    """Build the runtime's WebAssembly, which has the solver and its rigs.

    It is written as a JavaScript module. Node and every bundler find that with no setup, which is
    not so for a .wasm file in a package.
    """
    target, features = "wasm32-freestanding", ("-msimd128", "-mbulk-memory")
    small = [path for path in SOURCES + RIG_SOURCES if path.stem in _SELDOM_RUN]
    fast = [path for path in SOURCES + RIG_SOURCES if path not in small]
    with tempfile.TemporaryDirectory(dir=WASM.parent, prefix=".") as draft:
        binary, module = Path(draft, "solver.wasm"), Path(draft, WASM.name)
        objects = [Path(draft, f"{path.stem}.o") for path in small]
        for path, output in zip(small, objects, strict=True):
            compile_for(target, output, "-Os", "-c", *features, path)
        compile_for(target, binary, *features, *fast, *objects, "-Wl,--no-entry", "-rdynamic")
        text = b64encode(gzip.compress(binary.read_bytes(), mtime=0)).decode()
        module.write_text(f'// This is WebAssembly, as gzip in base64.\nexport default "{text}";\n')
        module.replace(WASM)


def is_current(path: Path) -> bool:
    """Tell whether a library is newer than all that it is built from."""
    inputs = *CORE.rglob("*"), Path(__file__), ROOT / "pyproject.toml"
    return path.exists() and path.stat().st_mtime > max(item.stat().st_mtime for item in inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="for every platform, not just this one")
    parser.add_argument("--folder", type=Path, default=library.FOLDER, help="where to put them")
    parser.add_argument("--wasm", action="store_true", help="for the three.js runtime instead")
    arguments = parser.parse_args()
    if arguments.wasm:
        if not is_current(WASM):
            build_wasm()
        return
    names = list(TARGETS) if arguments.all else [library.file_name()]
    if names[0] not in TARGETS:
        sys.exit(f"There is no {names[0]}. The solver is built as {', '.join(TARGETS)}")
    names = [name for name in names if not is_current(arguments.folder / name)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(lambda name: build(name, arguments.folder), names))


if __name__ == "__main__":
    main()
