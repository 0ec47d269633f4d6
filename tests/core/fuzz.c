// This is the entry point for libFuzzer. Each array is a block of its own, for the sanitizer to
// watch.
#include "scenario.h"

#include <stdlib.h>

static void* blocks[256];
static size_t block_count;

void* allocate(size_t size) { return blocks[block_count++] = malloc(size); }

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    run_scenario(bytes, size);
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
    return 0;
}
