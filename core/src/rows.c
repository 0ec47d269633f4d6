// SPDX-License-Identifier: MIT
// This file makes rows, measures the motion of their sites, and keeps what a step leaves of them.
#include "stages.h"

static void add_ends(const Workspace* work, Row* row, const Site* site) {
    for (int k = 0; k < 2 && site->springs[k] >= 0; k++) {
        // The site counts as fixed to the tip. That is exact for a force across the bone.
        const Body* body = &work->bodies[site->springs[k]];
        Vec3 arm = add_scaled(work->nodes[site->springs[k]].arm, sub(body->head, body->tip),
                              1 - site->share);
        Vec3 force = scale(row->direction, site->weights[k]);
        row->ends[row->end_count] = site->springs[k];
        row->jacobian[row->end_count++] = spatial_of(cross(arm, force), force);
    }
}

Row* sk_add_row(const Island* island, Site site, Vec3 direction, double gap) {
    Workspace* work = island->work;
    if (work->row_count >= island->row_capacity) {
        return NULL;
    }
    Row* row = &work->rows[work->row_count++];
    row->site = site;
    row->direction = direction;
    row->gap = row->last_gap = row->value = gap;
    row->closing = row->opening = row->curvature = row->stiffness = row->leaving_speed = 0;
    row->is_contact = row->is_hit = false;
    row->end_count = 0;
    add_ends(work, row, &site);
    return row;
}

Row* sk_add_row_between(const Island* island, Site site, Site other, Vec3 direction, double gap) {
    Row* row = sk_add_row(island, site, direction, gap);
    if (row) {
        row->other = other;
        add_ends(island->work, row, &other);
    }
    return row;
}

Vec3 sk_site_move(const Island* island, const Site* site) {
    Vec3 move = ZERO;
    for (int k = 0; k < 2 && site->springs[k] >= 0; k++) {
        const Body* body = &island->work->bodies[site->springs[k]];
        const ContactState* last = &island->contacts[site->springs[k]];
        Vec3 own = lerp(sub(body->head, last->head), sub(body->tip, last->tip), site->share);
        move = add_scaled(move, own, site->weights[k]);
    }
    return move;
}

Vec3 sk_site_velocity(const Island* island, const Site* site, Vec3* gain) {
    Vec3 velocity = ZERO;
    *gain = ZERO;
    for (int k = 0; k < 2 && site->springs[k] >= 0; k++) {
        int32_t spring = site->springs[k];
        int32_t parent = island->springs[spring].parent;
        const SpringState* own = &island->states[spring];
        Vec3 head =
            parent < 0 ? island->contacts[spring].head_velocity : island->states[parent].velocity;
        Vec3 head_gain = parent < 0 ? ZERO : island->states[parent].gain;
        velocity = add_scaled(velocity, lerp(head, own->velocity, site->share), site->weights[k]);
        *gain = add_scaled(*gain, lerp(head_gain, own->gain, site->share), site->weights[k]);
    }
    return velocity;
}

Vec3 sk_row_velocity(const Island* island, const Row* row, Vec3* gain) {
    Vec3 velocity = sk_site_velocity(island, &row->site, gain);
    if (has_other_site(row)) {
        Vec3 other_gain;
        velocity = add(velocity, sk_site_velocity(island, &row->other, &other_gain));
        *gain = add(*gain, other_gain);
    }
    return velocity;
}

static void add_site_force(const Island* island, const Row* row, const Site* site) {
    double force = -row->value * (row->value < 0 ? row->closing : row->opening);
    for (int k = 0; k < 2 && force != 0 && site->springs[k] >= 0; k++) {
        int32_t spring = site->springs[k];
        int32_t parent = island->springs[spring].parent;
        double own = force * site->weights[k];
        Body* body = &island->work->bodies[spring];
        body->sum = add_scaled(body->sum, row->direction, parent < 0 ? own * site->share : own);
        island->contacts[spring].bracing[0] += absolute(own) * site->share * row->curvature;
        if (row->is_contact) {
            island->contacts[spring].pressure += absolute(own) * site->share;
        }
        if (row->is_contact && parent >= 0) {
            island->contacts[parent].pressure += absolute(own) * (1 - site->share);
        }
    }
}

void sk_remember_forces(const Island* island) {
    const Workspace* work = island->work;
    for (int32_t i = 0; i < island->count; i++) {
        ContactState* contact = &island->contacts[i];
        contact->bracing[1] = contact->bracing[0];
        contact->tension[1] = contact->tension[0];
        contact->bracing[0] = contact->pressure = 0;
        work->bodies[i].sum = ZERO;
    }
    for (int32_t r = 0; r < work->row_count; r++) {
        const Row* row = &work->rows[r];
        add_site_force(island, row, &row->site);
        if (has_other_site(row)) {
            add_site_force(island, row, &row->other);
        }
    }
    island->state->is_pressed = false;
    for (int32_t i = island->count - 1; i >= 0; i--) {
        int32_t parent = island->springs[i].parent;
        island->state->is_pressed |= island->contacts[i].pressure > 0;
        island->contacts[i].tension[0] = norm(work->bodies[i].sum);
        if (parent >= 0) {
            work->bodies[parent].sum = add(work->bodies[parent].sum, work->bodies[i].sum);
        }
    }
}

void sk_remember_pose(const Island* island) {
    for (int32_t i = 0; i < island->count; i++) {
        const Body* body = &island->work->bodies[i];
        ContactState* contact = &island->contacts[i];
        contact->head_velocity = scale(sub(body->head, contact->head), 1 / island->step);
        contact->head = body->head;
        contact->tip = body->tip;
    }
    for (int32_t use = 0; use < island->use_count; use++) {
        int32_t collider = island->uses[use].collider;
        if (island->solver->colliders[collider].carrier >= 0) {
            Obstacle obstacle;
            sk_place_obstacle(island, use, &obstacle);
            island->solver->collider_states[collider].carried = obstacle.now;
        }
    }
}
