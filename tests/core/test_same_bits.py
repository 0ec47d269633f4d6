"""The solver gives the same bits on every platform, on chaotic scenes with every feature.

No hash is written down. Each platform is compared with this machine's library, in the same run.
"""

import ctypes
import os
import shutil
import subprocess
import sys

import build_solver
import pytest
from outside import ROOT, node, require

from swaykit.addon.motion.springs import library

SEEDS = 300
SCENARIOS = [ROOT / "tests/core/scenario.c", ROOT / "tests/core/seeded.c"]
FREESTANDING = build_solver.CORE / "src/freestanding.c"

pytestmark = [
    pytest.mark.xdist_group("same bits"),
    pytest.mark.skipif(sys.platform != "linux", reason="it links as Linux does"),
]
emulated = pytest.mark.skipif(
    not os.environ.get("SWAYKIT_EMULATE"),
    reason="takes minutes: set SWAYKIT_EMULATE, with qemu-user, libc6-arm64-cross and wine64",
)


def hash_of(path, first=0, count=SEEDS):
    function = ctypes.CDLL(str(path)).hash_of_seeds
    function.restype = ctypes.c_uint64
    return function(first, count)


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """The scenarios, linked to the very library that the add-on loads."""
    path, name = tmp_path_factory.mktemp("native") / "scenarios.so", library.file_name()
    solver = library.FOLDER / name, f"-Wl,-rpath,{library.FOLDER}"
    sources = *SCENARIOS, FREESTANDING
    build_solver.compile_for(build_solver.TARGETS[name], path, "-shared", *sources, *solver)
    return path


@pytest.fixture(scope="module")
def expected(native):
    return hash_of(native)


def test_a_result_depends_on_its_input_and_not_on_what_the_memory_held(native):
    hashes = [hash_of(native, seed, 1) for seed in range(40)]
    assert [hash_of(native, seed, 1) for seed in reversed(range(40))] == hashes[::-1]
    assert len(set(hashes)) > 20


@pytest.mark.slow
def test_webassembly_gives_the_same_bits(expected, tmp_path):
    path, options = tmp_path / "scenarios.wasm", ("-Wl,--no-entry", "-rdynamic")
    build_solver.compile_for(
        "wasm32-freestanding", path, *options, *SCENARIOS, *build_solver.SOURCES
    )
    assert int(node("hash.mjs", path, SEEDS)) == expected


def test_another_compiler_gives_the_same_bits_and_a_fused_multiply_add_would_not(native, tmp_path):
    require(shutil.which("clang"), "needs clang")

    def hash_with(*options):
        path = tmp_path / f"{len(options)}.so"
        sources = [*SCENARIOS, *set(build_solver.SOURCES) - {FREESTANDING}]
        command = ["clang", *build_solver.LANGUAGE, "-shared", "-fPIC", *options, *sources]
        subprocess.run([*command, "-lm", "-o", path], check=True)
        return hash_of(path, 0, 20)

    assert hash_with("-O0") == hash_of(native, 0, 20)
    assert hash_with("-O1", "-march=native", "-ffp-contract=fast") != hash_of(native, 0, 20)


def exit_codes(expected, name, target, folder, runner, *link):
    """Build a library as it is shipped, and run it against the right hash and a wrong one."""
    build_solver.build(name, folder)
    environment = os.environ | {"WINEPREFIX": str(folder / "wine"), "WINEDEBUG": "-all"}
    codes = []
    for seeds in (SEEDS, 1):
        program, defines = folder / "scenarios.exe", (f"-DSEEDS={seeds}", f"-DEXPECTED={expected}U")
        command = [sys.executable, "-m", "ziglang", "cc", "-target", target, "-O2"]
        command += [*build_solver.LANGUAGE, *defines, *SCENARIOS, *link, "-o", program]
        subprocess.run(command, check=True)
        codes.append(subprocess.run([*runner, program], env=environment, cwd=folder).returncode)
    return codes


@emulated
def test_the_linux_arm_library_gives_the_same_bits(expected, tmp_path):
    name, runner = "swaykit-linux-aarch64.so", ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
    link = tmp_path / name, f"-Wl,-rpath,{tmp_path}"
    assert exit_codes(expected, name, "aarch64-linux-gnu", tmp_path, runner, *link) == [0, 7]


@emulated
def test_the_windows_library_gives_the_same_bits(expected, tmp_path):
    name, exports = "swaykit-windows-x86_64.dll", tmp_path / "solver.def"
    exports.write_text(f"LIBRARY {name}\nEXPORTS\n" + "\n".join(library.FUNCTIONS))
    stub = tmp_path / "solver.lib"
    tool = [sys.executable, "-m", "ziglang", "dlltool", "-m", "i386:x86-64"]
    subprocess.run([*tool, "-d", exports, "-l", stub], check=True)
    link = "-ffreestanding", "-nostdlib", "-fno-stack-protector", FREESTANDING, stub
    link += ("-Wl,--subsystem,console", "-Wl,--entry,mainCRTStartup")
    assert exit_codes(expected, name, "x86_64-windows-msvc", tmp_path, ["wine"], *link) == [0, 7]
