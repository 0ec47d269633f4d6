// SPDX-License-Identifier: MIT
// This file makes the rows of links, the threads that join chains into cloth.
#include "stages.h"

// The stiffness in compression, in 1/s^2, of a link whose `linkStiffness` is a half.
#define HALF_STIFF 300.0

// A stretched link pulls back with at most this share of a contact's strength. A narrow skirt
// would otherwise cut through the legs that stride in it.
#define YIELDING 0.7

void sk_add_links(const Island* island) {
    const Body* bodies = island->work->bodies;
    for (int32_t k = 0; k < island->link_count; k++) {
        Link link = island->links[k];
        const SpringState* a = &island->states[link.a];
        const SpringState* b = &island->states[link.b];
        Vec3 arm = sub(bodies[link.a].tip, bodies[link.b].tip);
        double length = norm(arm);
        double animated = distance(bodies[link.a].target, bodies[link.b].target);
        Row* row = sk_add_row(island, (Site){{link.a, link.b}, {1, -1}, 1},
                              scale(arm, 1 / (length + TINY)), length - animated);
        if (!row) {
            return;
        }
        double share = (a->settings[SK_LINK_STIFFNESS] + b->settings[SK_LINK_STIFFNESS]) / 2;
        double soft = HALF_STIFF * lesser(a->settings[SK_MASS], b->settings[SK_MASS]) * share;
        row->opening = lesser(a->coefficients.link_firmness, b->coefficients.link_firmness);
        row->closing = soft / (1 - share + soft / row->opening + TINY);
        row->last_gap =
            distance(island->contacts[link.a].tip, island->contacts[link.b].tip) - animated;
        double strength = YIELDING * greater(a->coefficients.strength, b->coefficients.strength);
        row->opening = lesser(row->opening, strength / (greater(row->last_gap, 0) + TINY));
        row->curvature = 1 / greater(animated, 1e-3);
    }
}
