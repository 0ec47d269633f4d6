// SPDX-License-Identifier: MIT
// This file checks a solver's definition, and lays out its memory.
#include "arena.h"
#include "layers.h"

enum { MAX_SPRINGS = 1 << 20, MAX_LINKS = 1 << 22, MAX_STOPPED = 1 << 26 };

// Return a collider's deforming mesh, or null. The definition may not have been checked.
static const SkDeformingMesh* deforming_mesh_of(const SkColliderDef* collider) {
    bool deforms = collider->shape == SK_DEFORMING_MESH;
    return deforms && sk_is_deforming_mesh(collider->deforming_mesh) ? collider->deforming_mesh
                                                                     : NULL;
}

static void lay_out_surfaces(Arena* arena, const SkSolverDef* def, SkSolver* solver) {
    solver->work.surfaces = take(arena, def->collider_count, sizeof(Surface));
    solver->deforming_count = 0;
    for (int32_t i = 0; i < def->collider_count; i++) {
        Surface surface = {.mesh = deforming_mesh_of(&def->colliders[i])};
        if (surface.mesh) {
            surface.points = take(arena, surface.mesh->point_count, sizeof(SurfacePoint));
            surface.boxes = take(arena, surface.mesh->node_count, sizeof(SurfaceBox));
            solver->deforming_count++;
        }
        if (arena->memory) {
            sk_clear_surface(&surface);
            solver->work.surfaces[i] = surface;
        }
    }
}

static void lay_out_surface_states(Arena* arena, const SkSolverDef* def, SkSolver* solver) {
    int32_t panels = solver->deforming_count > 0 ? def->stopped_count : 0;
    solver->panels = take(arena, panels, sizeof(PanelState));
    for (int32_t i = 0; i < def->collider_count; i++) {
        const SkDeformingMesh* mesh = deforming_mesh_of(&def->colliders[i]);
        Vec3* centers = mesh ? take(arena, mesh->bounds_count, sizeof(Vec3)) : NULL;
        if (arena->memory) {
            solver->work.surfaces[i].rest_centers = centers;
        }
    }
}

// Return the number of springs that need room for layers, which is all of them or none.
static int32_t count_layered(const SkSolverDef* def) {
    for (int32_t i = 0; i < def->spring_count; i++) {
        if (def->springs[i].flags & SK_COLLIDES_WITH_CLOTH) {
            return def->spring_count;
        }
    }
    return 0;
}

static void lay_out_work(Arena* arena, const SkSolverDef* def, Workspace* work) {
    int32_t count = def->spring_count;
    int32_t layered = count_layered(def);
    bool has_rows = layered > 0 || def->link_count > 0 || def->stopped_count > 0;
    for (int32_t i = 0; i < count; i++) {
        has_rows = has_rows || (def->springs[i].flags & SK_BUMP) || def->springs[i].beside >= 0;
    }
    int32_t rows = has_rows ? count * ROWS_PER_SPRING + def->link_count : 0;
    rows += layered * LAYER_ROWS_PER_SPRING;
    work->bodies = take(arena, count, sizeof(Body));
    work->nodes = take(arena, count, sizeof(Node));
    for (int k = 0; k < VECTOR_COUNT; k++) {
        work->vectors[k] = take(arena, count, sizeof(Element));
    }
    work->rubs = take(arena, count, sizeof(Rub));
    work->probes = take(arena, count, sizeof(Probe));
    work->pieces = take(arena, layered, sizeof(Piece));
    work->keys = take(arena, count, sizeof(SortKey));
    work->paths = take(arena, def->collider_count, sizeof(ColliderPath));
    work->couplings = take(arena, rows, sizeof(Coupling));
    work->rows = take(arena, rows, sizeof(Row));
}

// Every array has room for the worst case, since the islands are not known yet.
static void lay_out(Arena* arena, const SkSolverDef* def, SkSolver* solver, Arrays* arrays) {
    int32_t count = def->spring_count;
    take(arena, 1, sizeof(SkSolver));
    solver->islands = take(arena, count, sizeof(Island));
    solver->colliders = take(arena, def->collider_count, sizeof(Collider));
    solver->stopped = take(arena, def->stopped_count, sizeof(int32_t));
    arrays->springs = take(arena, count, sizeof(Spring));
    arrays->layouts = take(arena, count_layered(def), sizeof(Layout));
    arrays->links = take(arena, def->link_count, sizeof(Link));
    arrays->uses = take(arena, def->stopped_count, sizeof(Use));
    arrays->island_of = take(arena, count, sizeof(int32_t));
    arrays->local_of = take(arena, count, sizeof(int32_t));
    arrays->order = take(arena, count, sizeof(int32_t));
    arrays->counts = take(arena, count, sizeof(int32_t));
    lay_out_surfaces(arena, def, solver);

    uint64_t before_state = arena->used;
    solver->state = take(arena, 1, sizeof(SolverState));
    solver->state_bytes = (unsigned char*)solver->state;
    solver->collider_states = take(arena, def->collider_count, sizeof(ColliderState));
    solver->sides = take(arena, def->stopped_count, sizeof(int8_t));
    lay_out_surface_states(arena, def, solver);
    arrays->states = take(arena, count, sizeof(SpringState));
    arrays->contacts = take(arena, count, sizeof(ContactState));
    arrays->controls = take(arena, count, sizeof(ControlState));
    arrays->layers = take(arena, count_layered(def), sizeof(LayerState));
    arrays->air = take(arena, count, sizeof(AirState));
    arrays->island_states = take(arena, count, sizeof(IslandState));
    solver->state_size = (size_t)(arena->used - before_state);
    lay_out_work(arena, def, &solver->work);
}

static SkStatus check_arrays(const SkSolverDef* def) {
    if (!is_aligned(def, 8)) {
        return SK_BAD_POINTER;
    }
    if (!is_within(def->spring_count, 1, MAX_SPRINGS) ||
        !is_within(def->link_count, 0, MAX_LINKS) ||
        !is_within(def->collider_count, 0, MAX_SPRINGS) ||
        !is_within(def->stopped_count, 0, MAX_STOPPED)) {
        return SK_BAD_SIZE;
    }
    bool has_arrays = is_aligned(def->springs, 8) &&
                      (def->link_count == 0 || is_aligned(def->links, 4)) &&
                      (def->collider_count == 0 || is_aligned(def->colliders, sizeof(void*))) &&
                      (def->stopped_count == 0 || is_aligned(def->stopped_springs, 4));
    return has_arrays ? SK_OK : SK_BAD_POINTER;
}

static SkStatus check_springs(const SkSolverDef* def) {
    int32_t count = def->spring_count;
    for (int32_t i = 0; i < count; i++) {
        const SkSpringDef* spring = &def->springs[i];
        if (!is_within(spring->parent, -1, i) || !is_within(spring->group, 0, count) ||
            !is_within(spring->beside, -1, count) || spring->beside == i) {
            return SK_BAD_INDEX;
        }
        for (int k = 0; k < SK_SETTING_COUNT; k++) {
            if (!is_finite(spring->settings[k])) {
                return SK_BAD_NUMBER;
            }
        }
    }
    for (int32_t i = 0; i < 2 * def->link_count; i++) {
        if (!is_within(def->links[i], 0, count) || def->links[i] == def->links[i ^ 1]) {
            return SK_BAD_INDEX;
        }
    }
    bool has_times = def->step >= 1e-6 && def->step <= 1 && def->period >= 0 && def->period < 1e9;
    return has_times ? SK_OK : SK_BAD_NUMBER;
}

static SkStatus check_colliders(const SkSolverDef* def) {
    int32_t stopped = 0;
    for (int32_t i = 0; i < def->collider_count; i++) {
        const SkColliderDef* collider = &def->colliders[i];
        if (!is_within(collider->shape, 0, SK_DEFORMING_MESH + 1) ||
            !is_within(collider->carrier, -1, def->spring_count)) {
            return SK_BAD_INDEX;
        }
        if ((collider->shape == SK_MESH && !sk_is_mesh(collider->mesh)) ||
            (collider->shape == SK_DEFORMING_MESH && !deforming_mesh_of(collider))) {
            return SK_BAD_POINTER;
        }
        if (!is_within(collider->spring_count, 0, def->stopped_count - stopped + 1)) {
            return SK_BAD_SIZE;
        }
        stopped += collider->spring_count;
    }
    for (int32_t i = 0; i < def->stopped_count; i++) {
        if (!is_within(def->stopped_springs[i], 0, def->spring_count)) {
            return SK_BAD_INDEX;
        }
    }
    return stopped == def->stopped_count ? SK_OK : SK_BAD_SIZE;
}

SkStatus sk_check_solver_def(const SkSolverDef* def) {
    SkStatus status = check_arrays(def);
    status = status == SK_OK ? check_springs(def) : status;
    return status == SK_OK ? check_colliders(def) : status;
}

size_t sk_solver_size(const SkSolverDef* def) {
    if (check_arrays(def) != SK_OK) {
        return 0;
    }
    Arena arena = {0};
    SkSolver solver;
    Arrays arrays;
    lay_out(&arena, def, &solver, &arrays);
    return arena.used < SIZE_MAX / 2 ? (size_t)arena.used : 0;
}

SkStatus sk_create_solver(SkSolver* memory, size_t size, const SkSolverDef* def) {
    SkStatus status = is_aligned(memory, 8) ? sk_check_solver_def(def) : SK_BAD_POINTER;
    if (status != SK_OK) {
        return status;
    }
    size_t needed = sk_solver_size(def);
    if (needed == 0 || size < needed) {
        return SK_BAD_SIZE;
    }

    *memory = (SkSolver){.mark = SOLVER_MARK,
                         .step = def->step,
                         .period = def->period,
                         .spring_count = def->spring_count,
                         .collider_count = def->collider_count};
    Arena arena = {(unsigned char*)memory, 0};
    Arrays arrays;
    lay_out(&arena, def, memory, &arrays);
    sk_copy_state(memory->state_bytes, NULL, memory->state_size);
    sk_build_islands(memory, def, &arrays);
    return SK_OK;
}
