// SPDX-License-Identifier: MIT
// This file sorts the springs that collide with cloth into sheets and strands. It runs once.
#include "layers.h"

// Return the first spring of a spring's set, and set `is_reversed` if their panels face apart.
static int32_t find_first(Layout* layouts, int32_t spring, bool* is_reversed) {
    *is_reversed = false;
    while (layouts[spring].layer != spring) {
        Layout* own = &layouts[spring];
        own->is_reversed ^= layouts[own->layer].is_reversed;
        own->layer = layouts[own->layer].layer;
        *is_reversed ^= own->is_reversed;
        spring = own->layer;
    }
    return spring;
}

// This is union-find, which also keeps track of which way each panel faces.
static void join_panels(Layout* layouts, int32_t a, int32_t b, bool face_apart) {
    bool reverses_a;
    bool reverses_b;
    a = find_first(layouts, a, &reverses_a);
    b = find_first(layouts, b, &reverses_b);
    if (a != b) {
        Layout* later = &layouts[a > b ? a : b];
        later->layer = a > b ? b : a;
        later->is_reversed = face_apart ^ reverses_a ^ reverses_b;
    }
}

static bool has_panel_to(const Island* island, int32_t spring, int32_t beside) {
    return spring >= 0 && island->layouts[spring].has_panel &&
           island->springs[spring].beside == beside;
}

// Join a panel to the next in its row and to the one above it, whose row may run the other way.
static void join_neighbors(const Island* island, int32_t spring) {
    Layout* layouts = island->layouts;
    int32_t beside = island->springs[spring].beside;
    int32_t above = island->springs[spring].parent;
    int32_t above_beside = island->springs[beside].parent;
    join_panels(layouts, spring, beside, false);
    layouts[beside].panel = layouts[beside].has_panel ? beside : spring;
    layouts[spring].panel = spring;
    if (has_panel_to(island, above, above_beside)) {
        join_panels(layouts, spring, above, false);
    } else if (has_panel_to(island, above_beside, above)) {
        join_panels(layouts, spring, above_beside, true);
    } else {
        layouts[spring].is_top = true;
    }
}

// A strand ends where it branches, since its branches may lie on different sides of a sheet.
static void join_strands(const Island* island) {
    Layout* layouts = island->layouts;
    for (int32_t i = 0; i < island->count; i++) {
        if (layouts[i].collides && island->springs[i].parent >= 0) {
            layouts[island->springs[i].parent].child_count++;
        }
    }
    for (int32_t i = 0; i < island->count; i++) {
        int32_t parent = island->springs[i].parent;
        if (parent < 0 || !layouts[parent].collides) {
            layouts[i].is_top = true;
        } else if (layouts[i].collides && layouts[i].panel < 0 && layouts[parent].panel < 0 &&
                   layouts[parent].child_count == 1) {
            join_panels(layouts, i, parent, false);
        }
    }
}

void sk_find_layers(const Island* island) {
    Layout* layouts = island->layouts;
    for (int32_t i = 0; i < island->count; i++) {
        int32_t beside = island->springs[i].beside;
        bool collides = island->springs[i].collides_with_cloth;
        layouts[i] =
            (Layout){.layer = i, .next = -1, .panel = -1, .sheet = -1, .collides = collides};
        layouts[i].has_panel =
            collides && beside >= 0 && island->springs[beside].collides_with_cloth;
    }
    for (int32_t i = 0; i < island->count; i++) {
        if (layouts[i].has_panel) {
            join_neighbors(island, i);
        }
    }
    join_strands(island);
    // A set's first spring comes before the others, so each of those is now one step from it.
    for (int32_t i = 0, sheet_count = 0; i < island->count; i++) {
        Layout* own = &layouts[i];
        own->is_reversed ^= layouts[own->layer].is_reversed;
        own->layer = layouts[own->layer].layer;
        Layout* first = &layouts[own->layer];
        if (own != first) {
            own->sheet = first->sheet;
            own->next = first->next;
            first->next = i;
        } else if (own->panel >= 0 && sheet_count < ORDERED_SHEETS) {
            own->sheet = sheet_count++;
        }
    }
}
