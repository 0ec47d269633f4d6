// SPDX-License-Identifier: MIT
// This file sorts springs, links and colliders into islands. The order within an island, and so its
// motion, does not depend on what else the solver holds.
#include "stages.h"

static int32_t find_leader(int32_t* leaders, int32_t spring) {
    while (leaders[spring] != spring) {
        leaders[spring] = leaders[leaders[spring]];
        spring = leaders[spring];
    }
    return spring;
}

// Join the sets of two springs under the first spring of both. `b` may be -1 for none.
static void join(int32_t* leaders, int32_t a, int32_t b) {
    if (b >= 0) {
        a = find_leader(leaders, a);
        b = find_leader(leaders, b);
        leaders[a > b ? a : b] = a > b ? b : a;
    }
}

// Fill in `island_of` by union-find, and return the number of islands.
static int32_t number_islands(const SkSolverDef* def, const Arrays* arrays) {
    int32_t* leaders = arrays->local_of;
    int32_t* last_bumping = arrays->counts;
    int32_t* last_layered = arrays->order;
    for (int32_t i = 0; i < def->spring_count; i++) {
        leaders[i] = i;
        last_bumping[i] = last_layered[i] = -1;
    }
    for (int32_t i = 0; i < def->spring_count; i++) {
        const SkSpringDef* spring = &def->springs[i];
        join(leaders, i, spring->parent);
        join(leaders, i, spring->beside);
        if (spring->flags & SK_BUMP) {
            join(leaders, i, last_bumping[spring->group]);
            last_bumping[spring->group] = i;
        }
        if (spring->flags & SK_COLLIDES_WITH_CLOTH) {
            join(leaders, i, last_layered[spring->group]);
            last_layered[spring->group] = i;
        }
    }
    for (int32_t i = 0; i < 2 * def->link_count; i += 2) {
        join(leaders, def->links[i], def->links[i + 1]);
    }
    for (int32_t i = 0, next = 0; i < def->collider_count; i++) {
        for (int32_t k = 0; k < def->colliders[i].spring_count; k++) {
            join(leaders, def->stopped_springs[next++], def->colliders[i].carrier);
        }
    }
    int32_t count = 0;
    for (int32_t i = 0; i < def->spring_count; i++) {
        int32_t leader = find_leader(leaders, i);
        arrays->island_of[i] = leader == i ? count++ : arrays->island_of[leader];
    }
    return count;
}

// Fill in `local_of` by a counting sort on depth. A sheet is then stored row by row, and the
// processor can work on several of its chains at once.
static void number_by_depth(Island* islands, const SkSolverDef* def, const Arrays* arrays) {
    int32_t* depths = arrays->local_of;
    int32_t* starts = arrays->counts;
    for (int32_t i = 0; i < def->spring_count; i++) {
        starts[i] = 0;
    }
    for (int32_t i = 0; i < def->spring_count; i++) {
        depths[i] = def->springs[i].parent < 0 ? 0 : depths[def->springs[i].parent] + 1;
        starts[depths[i]]++;
    }
    for (int32_t depth = 0, start = 0; depth < def->spring_count; depth++) {
        start += starts[depth];
        starts[depth] = start - starts[depth];
    }
    for (int32_t i = 0; i < def->spring_count; i++) {
        arrays->order[starts[depths[i]]++] = i;
    }
    for (int32_t k = 0; k < def->spring_count; k++) {
        int32_t spring = arrays->order[k];
        arrays->local_of[spring] = islands[arrays->island_of[spring]].count++;
    }
}

// Give each island its piece of each array, and leave in `counts` where its stopped springs start.
static void divide_arrays(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays) {
    Island* islands = solver->islands;
    for (int32_t i = 0; i < solver->island_count; i++) {
        islands[i] = (Island){.solver = solver, .work = &solver->work};
    }
    number_by_depth(islands, def, arrays);
    for (int32_t i = 0; i < solver->island_count; i++) {
        arrays->counts[i] = 0;
    }
    for (int32_t i = 0; i < 2 * def->link_count; i += 2) {
        islands[arrays->island_of[def->links[i]]].link_count++;
    }
    for (int32_t i = 0; i < def->stopped_count; i++) {
        arrays->counts[arrays->island_of[def->stopped_springs[i]]]++;
    }
    for (int32_t i = 0, spring = 0, link = 0, stopped = 0; i < solver->island_count; i++) {
        Island* island = &islands[i];
        island->springs = arrays->springs + spring;
        island->states = arrays->states + spring;
        island->contacts = arrays->contacts + spring;
        island->controls = arrays->controls + spring;
        island->air = arrays->air + spring;
        island->state = arrays->island_states + i;
        island->links = arrays->links + link;
        island->uses = arrays->uses + stopped;
        spring += island->count;
        link += island->link_count;
        island->link_count = 0; // `place_links` counts them again.
        int32_t stopped_count = arrays->counts[i];
        arrays->counts[i] = stopped;
        stopped += stopped_count;
    }
}

static int32_t local_index(const Arrays* arrays, int32_t spring) {
    return spring < 0 ? -1 : arrays->local_of[spring];
}

static void place_springs(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays) {
    for (int32_t i = 0; i < def->spring_count; i++) {
        const SkSpringDef* given = &def->springs[i];
        Island* island = &solver->islands[arrays->island_of[i]];
        int32_t local = arrays->local_of[i];
        Spring* spring = &island->springs[local];
        *spring = (Spring){.index = i,
                           .parent = local_index(arrays, given->parent),
                           .root = local,
                           .group = given->group,
                           .beside = local_index(arrays, given->beside),
                           .pin = -1,
                           .is_rope = (given->flags & SK_ROPE) != 0,
                           .pulls = (given->flags & SK_PULLS) != 0,
                           .bumps = (given->flags & SK_BUMP) != 0,
                           .collides_with_cloth = (given->flags & SK_COLLIDES_WITH_CLOTH) != 0};
        if (spring->parent >= 0) {
            spring->root = island->springs[spring->parent].root;
            // A rope that is tied to a rope that pulls is part of it, as a balloon is of its
            // string.
            int32_t above = def->springs[given->parent].flags;
            spring->pulls |= spring->is_rope && (above & SK_ROPE) && (above & SK_PULLS);
        }
        for (int32_t k = 0; k < SK_SETTING_COUNT; k++) {
            island->states[local].settings[k] = sk_clamp_setting(k, given->settings[k]);
        }
        island->has_bumps |= spring->bumps;
        island->has_layers |= spring->collides_with_cloth;
        island->is_cloth |= spring->beside >= 0;
    }
}

static void place_links(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays) {
    for (int32_t i = 0; i < 2 * def->link_count; i += 2) {
        Island* island = &solver->islands[arrays->island_of[def->links[i]]];
        Link link = {arrays->local_of[def->links[i]], arrays->local_of[def->links[i + 1]]};
        Spring* a = &island->springs[link.a];
        Spring* b = &island->springs[link.b];
        island->links[island->link_count++] = link;
        island->is_cloth = a->has_link = b->has_link = true;
        a->is_linked_beside |= a->beside == link.b;
        b->is_linked_beside |= b->beside == link.a;
    }
}

static void place_colliders(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays) {
    for (int32_t i = 0, next = 0; i < def->collider_count; i++) {
        const SkColliderDef* given = &def->colliders[i];
        solver->colliders[i] =
            (Collider){given->mesh, (SkShape)given->shape, local_index(arrays, given->carrier)};
        for (int32_t k = 0; k < given->spring_count; k++) {
            int32_t spring = def->stopped_springs[next++];
            Island* island = &solver->islands[arrays->island_of[spring]];
            if (given->shape == SK_PIN) {
                island->springs[arrays->local_of[spring]].pin = i;
                island->has_pins = true;
                continue;
            }
            int32_t place = arrays->counts[arrays->island_of[spring]]++;
            if (island->use_count == 0 || island->uses[island->use_count - 1].collider != i) {
                island->uses[island->use_count++] = (Use){i, place, 0};
            }
            island->uses[island->use_count - 1].count++;
            island->carries_colliders |= given->carrier >= 0;
            solver->stopped[place] = arrays->local_of[spring];
        }
    }
}

static void place_layers(Island* island, const Arrays* arrays) {
    island->layouts = arrays->layouts + (island->springs - arrays->springs);
    island->layers = arrays->layers + (island->springs - arrays->springs);
    island->row_capacity += island->count * LAYER_ROWS_PER_SPRING;
    island->has_rows = true;
    sk_find_layers(island);
}

// Chains use BDF2, which is accurate in one step. Cloth is hit all the time, and BDF2 overshoots
// after a hit. So cloth uses backward Euler, in shorter steps that also follow fast limbs.
static void choose_method(Island* island, double step) {
    island->substeps = island->is_cloth ? CLOTH_SUBSTEPS : 1;
    island->step = step / island->substeps;
    island->history = island->is_cloth ? 0 : 1.0 / 3;
    island->span = island->step * (1 - island->history);
}

void sk_build_islands(SkSolver* solver, const SkSolverDef* def, const Arrays* arrays) {
    solver->island_count = number_islands(def, arrays);
    divide_arrays(solver, def, arrays);
    place_springs(solver, def, arrays);
    place_links(solver, def, arrays);
    place_colliders(solver, def, arrays);
    for (int32_t i = 0; i < solver->island_count; i++) {
        Island* island = &solver->islands[i];
        island->has_rows =
            island->is_cloth || island->has_bumps || island->has_pins || island->use_count > 0;
        island->row_capacity = island->count * ROWS_PER_SPRING + island->link_count;
        if (island->has_layers) {
            place_layers(island, arrays);
        }
        choose_method(island, def->step);
    }
}
