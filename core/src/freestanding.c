// SPDX-License-Identifier: MIT
// This file supplies what a compiler expects of a C library. Leave it out of a program that has
// one.
#include <stddef.h>

// NOLINTBEGIN(misc-use-internal-linkage): the compiler calls these from the other files.
void* memcpy(void* restrict to, const void* restrict from, size_t size);
void* memset(void* to, int value, size_t size);
// NOLINTEND(misc-use-internal-linkage)

void* memcpy(void* restrict to, const void* restrict from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((unsigned char*)to)[i] = ((const unsigned char*)from)[i];
    }
    return to;
}

void* memset(void* to, int value, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((unsigned char*)to)[i] = (unsigned char)value;
    }
    return to;
}

#ifdef _WIN32
// The linker wants this symbol wherever floating point is used, and Windows calls the function.
extern const int _fltused;
const int _fltused = 1;

int _DllMainCRTStartup(void* module, unsigned long reason, void* reserved);
int _DllMainCRTStartup(void* module, unsigned long reason, void* reserved) {
    (void)module;
    (void)reason;
    (void)reserved;
    return 1;
}
#endif
