// SPDX-License-Identifier: MIT
// This file brings cloth back from the wrong side of a limb, as after a reset in mid-stride.
//
// A limb that has left a skirt passes through one of its panels. That panel and the cloth below it
// are then moved, at a steady speed, to the side of the limb that they had in the rest pose.
#include "stages.h"

// Cloth goes back at this many m/s, pushed by up to this many m/s^2.
#define ESCAPE_SPEED 1.5
#define ESCAPE_PUSH 500.0

// It is also lifted toward its roots, by this much for each unit outward, to get over the limb.
#define ESCAPE_LIFT 0.7

// It goes on for this many seconds after the limb is out of the panel, to clear the next limb.
#define ESCAPE_TIME 0.05

// A limit may bar the way. So the cloth gives up after this many seconds or four tries, and rests.
// It regains this share of a second each second that it is free, and these seconds for each meter
// that the limb moves.
#define PATIENCE 0.6
#define FORGETTING 0.05
#define RETRY_PER_METER 4.0

// Return a panel's normal, and set its center, as of the last step.
static Vec3 panel_normal(const Island* island, int32_t spring, Vec3* center) {
    const ContactState* a = &island->contacts[spring];
    const ContactState* b = &island->contacts[island->springs[spring].beside];
    *center = lerp(lerp(a->head, b->tip, 0.5), lerp(a->tip, b->head, 0.5), 0.5);
    return unit(cross(sub(b->tip, a->head), sub(b->head, a->tip)));
}

// Tell whether the core of a capsule passed through a panel at the last step. The core is its axis,
// lengthened to near its ends. A ball has no axis, so its core lies along the panel's normal.
static bool is_pierced(const Island* island, int32_t spring, const Frame* frame) {
    const ContactState* a = &island->contacts[spring];
    const ContactState* b = &island->contacts[island->springs[spring].beside];
    Vec3 half = scale(frame->axes.z, frame->half_length + 0.9 * frame->size.z);
    if (frame->half_length < frame->size.z / 2) {
        Vec3 center;
        double radius = lesser(frame->size.x, lesser(frame->size.y, frame->size.z));
        half = scale(panel_normal(island, spring, &center), radius / 2);
    }
    Segment core = {sub(frame->position, half), add(frame->position, half)};
    return sk_pierces(core, &(Triangle){{a->head, a->tip, b->tip}}) ||
           sk_pierces(core, &(Triangle){{a->head, b->tip, b->head}});
}

void sk_learn_sides(const Island* island) {
    sk_pose(island);
    sk_remember_pose(island);
    if (island->has_layers) {
        sk_learn_layers(island);
    }
    for (int32_t use = 0; use < island->use_count; use++) {
        Obstacle obstacle;
        sk_place_obstacle(island, use, &obstacle);
        if (obstacle.surface) {
            sk_learn_surface_sides(island, &obstacle);
            continue;
        }
        // A collider that passes through the cloth even at rest belongs on neither side.
        bool has_sides = obstacle.shape.kind == SK_CAPSULE;
        for (int32_t k = 0; k < obstacle.spring_count && has_sides; k++) {
            int32_t spring = obstacle.springs[k];
            has_sides =
                island->springs[spring].beside < 0 || !is_pierced(island, spring, &obstacle.now);
        }
        for (int32_t k = 0; k < obstacle.spring_count; k++) {
            obstacle.sides[k] = 0;
            if (has_sides && island->springs[obstacle.springs[k]].beside >= 0) {
                Vec3 center;
                Vec3 normal = panel_normal(island, obstacle.springs[k], &center);
                obstacle.sides[k] = dot(sub(obstacle.now.position, center), normal) > 0 ? 1 : -1;
            }
        }
    }
}

static bool is_near(const Island* island, int32_t spring, Vec3 point, double reach) {
    const ContactState* a = &island->contacts[spring];
    const ContactState* b = &island->contacts[island->springs[spring].beside];
    Vec3 low = min_each(min_each(a->head, a->tip), min_each(b->head, b->tip));
    Vec3 high = max_each(max_each(a->head, a->tip), max_each(b->head, b->tip));
    return largest(max_each(sub(low, point), sub(point, high))) < reach;
}

// Tell whether a limb is in the panel of an obstacle's spring number `k`.
static bool holds_limb(const Island* island, const Obstacle* obstacle, int32_t k, double reach) {
    int32_t spring = obstacle->springs[k];
    if (obstacle->surface) {
        return obstacle->panels[k].is_pierced;
    }
    return is_near(island, spring, obstacle->before.position, reach) &&
           is_pierced(island, spring, &obstacle->before);
}

// Send a pierced panel on its way, unless the cloth has tried for long enough in this pose. Return
// how far the limb has moved against the panel's root.
static double try_escape(const Island* island, const Obstacle* obstacle, int32_t k) {
    int32_t spring = obstacle->springs[k];
    int side = obstacle->sides[k] > 0 ? 1 : -1;
    ContactState* a = &island->contacts[spring];
    ContactState* b = &island->contacts[island->springs[spring].beside];
    if (island->state->tangled_time < PATIENCE) {
        Vec3 center;
        Vec3 outward = scale(panel_normal(island, spring, &center), side > 0 ? -1 : 1);
        Vec3 upward = unit(sub(add(a->head, b->head), add(a->tip, b->tip)));
        a->escape = b->escape = unit(add_scaled(outward, upward, ESCAPE_LIFT));
        a->escape_time = b->escape_time = ESCAPE_TIME;
        a->escape_side = side;
    }
    if (obstacle->surface) {
        return obstacle->panels[k].limb_travel;
    }
    int32_t root = island->springs[spring].root;
    return distance(into_frame(&obstacle->now, island->work->bodies[root].mount.head),
                    into_frame(&obstacle->before, island->contacts[root].head));
}

// Only the limbs that belong on the same side as the one in the panel let the cloth through.
bool sk_yields(const Island* island, const Obstacle* obstacle) {
    for (int32_t k = 0; k < obstacle->spring_count; k++) {
        if (obstacle->sides[k] * island->contacts[obstacle->springs[k]].escape_side > 0) {
            return true;
        }
    }
    return false;
}

void sk_find_tangles(const Island* island) {
    if (island->has_layers) {
        sk_update_crossings(island);
    }
    if (!island->is_cloth) {
        return;
    }
    if (island->carries_colliders) {
        sk_pose(island);
    }
    ContactState* contacts = island->contacts;
    double seconds = seconds_of(island);
    bool is_tangled = false;
    for (int32_t i = 0; i < island->count; i++) {
        contacts[i].escape_time = greater(contacts[i].escape_time - seconds, 0);
        contacts[i].escape_side *= contacts[i].escape_time > 0;
        is_tangled |= contacts[i].escape_time > 0;
    }
    bool was_tangled = is_tangled;
    double travel = 0;
    for (int32_t use = 0; use < island->use_count; use++) {
        Obstacle obstacle;
        sk_place_obstacle(island, use, &obstacle);
        double reach = sk_shape_reach(&obstacle.shape);
        for (int32_t k = 0; k < obstacle.spring_count; k++) {
            int32_t spring = obstacle.springs[k];
            if (obstacle.sides[k] != 0 && island->springs[spring].beside >= 0 &&
                holds_limb(island, &obstacle, k, reach)) {
                travel = greater(travel, try_escape(island, &obstacle, k));
                is_tangled = true;
            }
        }
    }
    double tried = seconds * (is_tangled ? 1 : -FORGETTING) - travel * RETRY_PER_METER;
    tried += is_tangled && !was_tangled ? PATIENCE / 4 : 0;
    island->state->tangled_time = clamp(island->state->tangled_time + tried, 0, 2 * PATIENCE);
    for (int32_t i = 0; i < island->count; i++) {
        int32_t parent = island->springs[i].parent;
        if (parent >= 0 && contacts[parent].escape_time > contacts[i].escape_time) {
            contacts[i].escape = contacts[parent].escape;
            contacts[i].escape_time = contacts[parent].escape_time;
        }
    }
}

void sk_add_escapes(const Island* island) {
    double stride = ESCAPE_SPEED * seconds_of(island);
    for (int32_t i = 0; i < island->count; i++) {
        const ContactState* contact = &island->contacts[i];
        if (!(contact->escape_time > 0)) {
            continue;
        }
        // The speed is counted against the chain's root, since the character may be moving.
        int32_t root = island->springs[i].root;
        Site site = tip_site(i);
        Vec3 root_move = sub(island->work->bodies[root].head, island->contacts[root].head);
        double gone = dot(sub(sk_site_move(island, &site), root_move), contact->escape);
        Row* row = sk_add_row(island, site, contact->escape, gone - stride);
        if (row) {
            row->closing = ESCAPE_PUSH * island->states[i].settings[SK_MASS] / stride;
        }
    }
}
