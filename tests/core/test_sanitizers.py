"""The solver is fuzzed and tested under the address and undefined-behavior sanitizers.

SWAYKIT_FUZZ_SECONDS fuzzes for that long, with a new seed.
"""

import os
import random
import shutil
import subprocess
import sys

import build_solver
import pytest
from outside import ROOT, require

from swaykit.addon.motion.springs import library

SOURCES = [path for path in build_solver.SOURCES if path.name != "freestanding.c"]
CHECKS = "address,undefined,float-cast-overflow"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="it preloads the sanitizer as Linux does"),
]


def clang(*arguments):
    require(shutil.which("clang"), "needs clang, with its runtime libraries")
    options = "-O2", "-gline-tables-only", "-DSK_SANITIZED", "-fno-sanitize-recover=all"
    command = ["clang", *build_solver.LANGUAGE, *options, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


RUNS = {"solver": 600, "rig": 80}
ENTRIES = {
    "solver": [ROOT / "tests/core/scenario.c", ROOT / "tests/core/fuzz.c"],
    "rig": [ROOT / "tests/core/fuzz_rig.c", *build_solver.RIG_SOURCES],
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_the_fuzzer_finds_no_fault(tmp_path, entry):
    sources = *SOURCES, *ENTRIES[entry]
    # Tracing each comparison makes the solver ten times slower, and the input has no magic numbers.
    options = f"-fsanitize=fuzzer,{CHECKS}", "-fno-sanitize-coverage=trace-cmp"
    if entry == "rig":  # Each run starts the solver, which is slow while it is traced.
        (tmp_path / "untraced").write_text("src:*/core/src/*")
        options += ("-O1", f"-fsanitize-coverage-ignorelist={tmp_path / 'untraced'}")
    clang(*options, *sources, "-o", tmp_path / "fuzz")
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for seed in range(0, 100, 2 if entry == "rig" else 1):
        (corpus / str(seed)).write_bytes(random.Random(seed).randbytes(20 * seed))
    seconds = os.environ.get("SWAYKIT_FUZZ_SECONDS")
    limits = [f"-max_total_time={seconds}"] if seconds else [f"-runs={RUNS[entry]}", "-seed=1"]
    command = [tmp_path / "fuzz", corpus, "-timeout=20", *limits]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    assert "DONE" in done.stderr


def test_the_solvers_tests_pass_under_the_sanitizers(tmp_path):
    path = tmp_path / library.file_name()
    clang(f"-fsanitize={CHECKS}", "-shared-libsan", "-shared", "-fPIC", *SOURCES, "-o", path)
    environment = os.environ | {
        "LD_PRELOAD": clang(f"-print-file-name=libclang_rt.asan-{os.uname().machine}.so"),
        # The solver allocates nothing. So leaks, and traces of allocations, would be Python's.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0",
        "SWAYKIT_TEST_LIBRARY": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", "-s", "tests/motion/springs"]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]

    # That ran on this library: without the sanitizer's runtime it does not load.
    del environment["LD_PRELOAD"]
    done = subprocess.run([*command, "-x"], cwd=ROOT, env=environment, capture_output=True)
    assert b"no solver for this machine" in done.stdout
