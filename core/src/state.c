// SPDX-License-Identifier: MIT
// This file copies a solver's state out, and puts it back.
#include "stages.h"

size_t sk_state_size(const SkSolver* solver) {
    return sk_is_solver(solver) ? solver->state_size : 0;
}

static SkStatus check_state(const SkSolver* solver, const void* state, size_t size) {
    if (!sk_is_solver(solver) || !state) {
        return SK_BAD_POINTER;
    }
    return size == solver->state_size ? SK_OK : SK_BAD_SIZE;
}

#ifdef SK_SANITIZED
__attribute__((no_sanitize("address"), no_builtin)) // The state has fences in it.
#endif
void sk_copy_state(unsigned char* to, const unsigned char* from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        to[i] = from ? from[i] : 0;
    }
}

SkStatus sk_save_state(const SkSolver* solver, void* state, size_t size) {
    SkStatus status = check_state(solver, state, size);
    if (status != SK_OK || !solver->is_started) {
        return status == SK_OK ? SK_NOT_STARTED : status;
    }
    sk_copy_state(state, solver->state_bytes, size);
    return SK_OK;
}

SkStatus sk_load_state(SkSolver* solver, const void* state, size_t size) {
    SkStatus status = check_state(solver, state, size);
    if (status == SK_OK) {
        sk_copy_state(solver->state_bytes, state, size);
        solver->is_started = true;
    }
    return status;
}
