// This runs scenarios from seeds, with no C library, so that it can be built for any platform.
#include "scenario.h"
#include "swaykit.h"

static uint64_t memory[1 << 19];
static size_t used;

// Memory is handed out as the last scenario left it, so a read of what was never written shows.
void* allocate(size_t size) {
    void* block = memory + used;
    used += size / 8 + 1;
    if (used > sizeof memory / 8) {
        __builtin_trap();
    }
    return block;
}

// Return a hash of the scenarios of `count` seeds. The bytes come from Knuth's MMIX generator.
SK_API uint64_t hash_of_seeds(uint32_t first, uint32_t count) {
    static uint8_t bytes[4096];
    uint64_t hash = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        uint64_t state = seed * 0x9e3779b97f4a7c15U;
        for (size_t i = 0; i < sizeof bytes; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            bytes[i] = (uint8_t)(state >> 56);
        }
        used = 0;
        hash = hash * 31 + run_scenario(bytes, sizeof bytes);
    }
    return hash;
}

#ifdef EXPECTED
// As a program, it exits with 0 for the hash that is expected of these seeds, and otherwise with 7.
int main(void) { return hash_of_seeds(0, SEEDS) == EXPECTED ? 0 : 7; }

#ifdef _WIN32
int mainCRTStartup(void) { return main(); }
#endif
#endif
