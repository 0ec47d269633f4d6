// SPDX-License-Identifier: MIT
// This file turns a touch into a row that keeps the springs out, and notes whether it is a hit.
#include "stages.h"

// Meters a second. Slower hits do not bounce, so that what rests stays at rest.
#define SOFT_HIT 0.1
#define FULL_HIT 0.3

// Meters by which a spring that is in a collider may leave it in a whole step.
#define RECOVERY 0.02

// A collider that moves at this many m/s against the cloth's roots is this many times as strong.
#define KICK_SPEED 1.0
#define KICK_STRENGTH 10.0

// Return a setting at a site, as the mean of its springs' values.
static double setting_at(const Island* island, const Site* site, SkSetting setting) {
    int32_t other = site->springs[site->springs[1] >= 0];
    return (island->states[site->springs[0]].settings[setting] +
            island->states[other].settings[setting]) /
           2;
}

// A touch is a hit if it comes fast and its springs were not already pressing on something.
void sk_note_hit(const Island* island, Row* row, double surface_speed, double gap_before,
                 double bounce) {
    for (int k = 0; k < row->end_count; k++) {
        if (island->contacts[row->ends[k]].pressure > 0) {
            return;
        }
    }
    Vec3 gain;
    double approach = surface_speed - dot(sk_row_velocity(island, row, &gain), row->direction);
    if (approach > SOFT_HIT) {
        // The springs go on gaining speed until they meet the surface.
        double share_of_step = lesser(gap_before / (approach * island->step), 1);
        approach += clamp(-dot(gain, row->direction), -approach / 4, approach / 4) * share_of_step;
        double hardness = clamp((approach - SOFT_HIT) / (FULL_HIT - SOFT_HIT), 0, 1);
        row->is_hit = true;
        row->leaving_speed = surface_speed + bounce * hardness * approach;
    }
}

// A limb that kicks a skirt has to drag all of it along, which takes more than one chain's
// strength.
static double strength_factor(const Island* island, const Touch* touch) {
    if (!island->is_cloth) {
        return 1;
    }
    int32_t root = island->springs[touch->site.springs[0]].root;
    Vec3 root_move = sub(island->work->bodies[root].head, island->contacts[root].head);
    double speed = distance(touch->surface_move, root_move) / seconds_of(island);
    return mix(1, KICK_STRENGTH, lesser(speed / KICK_SPEED, 1));
}

void sk_add_contact(const Island* island, const Touch* touch) {
    Workspace* work = island->work;
    // When rows run short, those that are left go to what already touches.
    if (touch->gap > 0 && work->row_count > island->row_capacity - 8 * island->count) {
        return;
    }
    Vec3 slip = sub(sk_site_move(island, &touch->site), touch->surface_move);
    double gap_before = work->mode == SEEKING ? touch->gap : touch->gap - dot(slip, touch->normal);

    // What is already in comes out at a bounded speed and force, so that a trapped spring is calm.
    double depth = greater(-gap_before, 0);
    double recovered = lesser(depth, RECOVERY / island->substeps);
    int32_t owner = touch->site.springs[0];
    const Coefficients* coefficients = &island->states[owner].coefficients;
    double strength = coefficients->strength * strength_factor(island, touch);
    double stiffness = lesser(coefficients->firmness, strength / (recovered + TINY));
    // A trapped spring is pushed out only gently, but resists going deeper as firmly as any.
    double trapped = sk_trapped_at(island, &touch->site);
    double outward = 1 / mix(1 / strength, 1 / coefficients->lasting_strength, trapped);
    recovered = lesser(recovered, outward / stiffness);
    Row* row = sk_add_row(island, touch->site, touch->normal, touch->gap + depth - recovered);
    if (!row) {
        return;
    }
    row->closing = stiffness * touch->part;
    row->last_gap = lesser(gap_before, row->gap);
    row->curvature = 1 / work->bodies[owner].mount.length;
    row->is_contact = true;
    gap_before += depth;
    if (gap_before < RUBBING_GAP) {
        work->surface_move = greater(work->surface_move, norm(touch->surface_move));
    }
    if (work->mode == PLAYING) {
        double surface_speed = dot(touch->surface_move, touch->normal) / island->step;
        sk_note_hit(island, row, surface_speed, gap_before,
                    setting_at(island, &touch->site, SK_BOUNCE));
    }
    if (work->mode != SEEKING && gap_before < RUBBING_GAP) {
        sk_rub(island, touch, (1 - gap_before / RUBBING_GAP) * touch->part);
    }
}
