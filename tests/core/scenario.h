// This turns any bytes into a scene and runs the solver on it, for the fuzzer and for the test that
// all platforms agree. It uses the public header alone, and no C library.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Return a hash of all that the solver gave. It traps if the solver breaks a promise.
uint64_t run_scenario(const uint8_t* bytes, size_t size);

// The program that runs scenarios defines this. The memory is not needed after the scenario.
void* allocate(size_t size);
