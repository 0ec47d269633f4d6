// SPDX-License-Identifier: MIT
// This file divides the caller's block of memory into arrays.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef SK_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

// This hands out consecutive pieces of memory. With no memory it only adds up their sizes.
typedef struct Arena {
    unsigned char* memory;
    uint64_t used;
} Arena;

static inline void* take(Arena* arena, int32_t count, size_t size) {
    void* piece = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += ((uint64_t)count * size + 7) / 8 * 8;
#ifdef SK_SANITIZED
    // The address sanitizer sees one block. Fence the arrays in it off from each other.
    if (piece) {
        __asan_poison_memory_region(arena->memory + arena->used, 64);
    }
    arena->used += 64;
#endif
    return piece;
}
