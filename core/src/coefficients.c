// SPDX-License-Identifier: MIT
// This file turns settings into the coefficients of a step, and says how a chain shares them.
#include "stages.h"

// These are stiffnesses in 1/s^2, per unit of the mass that has to be moved. Under 1 g a contact
// gives by 0.01 mm. A link is softer, so that a skirt stretches before a leg goes through it.
#define CONTACT_FIRMNESS 8.1e5
#define LINK_FIRMNESS 2e5

// The acceleration, in m/s^2, that a contact can keep up on a whole chain, besides holding it a
// meter aside against a stiffness of up to STIFFEST. It is less for a spring that is trapped.
#define STRENGTH 150.0
#define LASTING_STRENGTH 30.0
#define STIFFEST 1000.0

// A slack rope keeps this share of its length, so that it still has a direction.
#define SLACKEST 0.05

// A joint is as stiff as the inertia that it carries, times the number of joints of its length that
// would make up its chain, as they all give at once. So a chain swings much like one bone with the
// same settings, however finely it is divided. The taper moves some of the give from the end toward
// the root: without it the last bone hooks over. Cloth would be a board that way, so it has none.
static double give_share(const Proportions* own, double chain_length) {
    double remaining = greater(chain_length - own->from_root + own->length, own->length);
    double taper = square_root(chain_length / remaining) * (2 + own->length / chain_length) / 3;
    return taper * chain_length / own->length;
}

void sk_measure_proportions(const Island* island) {
    Body* bodies = island->work->bodies;
    for (int32_t i = 0; i < island->count; i++) {
        int32_t parent = island->springs[i].parent;
        Proportions* own = &island->states[i].proportions;
        double length = bodies[i].mount.length;
        *own = (Proportions){.length = length, .from_root = length, .reach = 1};
        if (parent >= 0) {
            Proportions* above = &island->states[parent].proportions;
            own->gap = norm(bodies[i].mount.head);
            own->from_root += above->from_root;
            above->reach = greater(above->reach, 1 + own->gap / above->length);
        }
        bodies[i].sum.x = own->from_root;
    }
    // `sum.x` becomes the length of the longest chain through each spring.
    for (int32_t i = island->count - 1; i >= 0; i--) {
        const Spring* spring = &island->springs[i];
        Proportions* own = &island->states[i].proportions;
        own->give_share = spring->has_link ? 1 : give_share(own, bodies[i].sum.x);
        if (spring->parent >= 0) {
            bodies[spring->parent].sum.x = greater(bodies[spring->parent].sum.x, bodies[i].sum.x);
        }
    }
}

typedef struct Fit {
    double inertia, damping;
} Fit;

// Return the inertia and damping, per unit of mass, that give a stepped spring its true frequency
// and decay. BDF2 alone runs slow and loses energy, by about 3% at stiffness 400. A soft spring
// gets 1 and its own damping. Past one radian a step, the correction stops growing.
static Fit fit_to_step(const Island* island, double stiffness, double damping) {
    double step = island->step;
    double history = island->history;
    double angle = clamp(square_root(stiffness) * step, 1e-3, 1);
    double ratio = lesser(damping * step / (2 * angle), 1);
    // The true motion one step earlier is the present one times this complex number.
    double growth = sk_exp(angle * ratio);
    CosSin turn = sk_cos_sin(angle * square_root(1 - square(ratio)));
    double re = growth * turn.cos;
    double im = -growth * turn.sin;
    // The method takes this for the motion's derivative, per step.
    double rate_re = (1 - (1 + history) * re + history * (re * re - im * im)) / (1 - history);
    double rate_im = (-(1 + history) * im + history * 2 * re * im) / (1 - history);
    double inertia = square(angle) / (square(rate_re) + square(rate_im));
    return (Fit){inertia, greater(damping - 2 * (angle * ratio + rate_re * inertia) / step, 0)};
}

static void set_own_coefficients(const Island* island, int32_t i) {
    const double* settings = island->states[i].settings;
    Coefficients* own = &island->states[i].coefficients;
    double mass = settings[SK_MASS];
    own->stiffness = settings[SK_STIFFNESS] / mass + settings[SK_BEND];
    Fit fit = fit_to_step(island, own->stiffness,
                          settings[SK_DAMPING] / mass + 2 * square_root(settings[SK_BEND]));

    // Damping beyond the parent's acts in the spring's own joint. At the tip it would brake the
    // parent too, and a stiff tassel would stop the lantern that it hangs from.
    double shared = fit.damping;
    if (island->springs[i].parent >= 0) {
        const SpringState* parent = &island->states[island->springs[i].parent];
        shared = lesser(shared, parent->coefficients.drag / parent->settings[SK_MASS]);
    }
    own->inertia = mass * fit.inertia;
    own->drag = mass * shared;
    own->own_damping = fit.damping - shared > 1e-12 * shared ? fit.damping - shared : 0;
    own->carried_mass = mass;

    double limit = settings[SK_MAX_ANGLE_DEGREES] * (PI / 180);
    own->limit = sk_cos_sin(limit / 2);
    own->loose_limit = sk_cos_sin(lesser(limit + LIMIT_GIVE, PI) / 2);
    sk_set_axis_limits(settings, own);
    own->shortest = island->springs[i].is_rope ? SLACKEST : 1 - settings[SK_STRETCH];
    own->longest = 1 + settings[SK_STRETCH];
}

// Moments are the sums of w, w d and w d^2 over weights w at distances d along a chain. Return them
// as seen from `shift` meters farther up.
static Vec3 shifted_moments(Vec3 moments, double shift) {
    return (Vec3){moments.x, moments.y + shift * moments.x,
                  moments.z + shift * (2 * moments.y + shift * moments.x)};
}

// Replace a weight in each body's `sum.x` by the moments of all that it carries, about its head.
static void sum_moments(const Island* island) {
    Body* bodies = island->work->bodies;
    for (int32_t i = island->count - 1; i >= 0; i--) {
        const Proportions* own = &island->states[i].proportions;
        int32_t parent = island->springs[i].parent;
        bodies[i].sum = shifted_moments(bodies[i].sum, own->length);
        if (parent >= 0) {
            bodies[parent].sum = add(bodies[parent].sum, shifted_moments(bodies[i].sum, own->gap));
        }
    }
}

void sk_share_accelerations(const Island* island) {
    Body* bodies = island->work->bodies;
    Node* nodes = island->work->nodes;
    // A spring feels its children's accelerations only if they pull. Otherwise it acts as if all
    // that they carry fell or rose as it does itself. `arm` holds each spring's acceleration, and
    // `force` the total on all that it carries.
    for (int32_t i = 0; i < island->count; i++) {
        nodes[i].arm = bodies[i].sum;
        nodes[i].force = bodies[i].sum = scale(bodies[i].sum, island->states[i].settings[SK_MASS]);
    }
    for (int32_t i = island->count - 1; i >= 0; i--) {
        int32_t parent = island->springs[i].parent;
        if (parent >= 0) {
            double carried = island->states[i].coefficients.carried_mass;
            Vec3 felt =
                island->springs[i].pulls ? nodes[i].force : scale(nodes[parent].arm, carried);
            bodies[parent].sum = add(bodies[parent].sum, sub(felt, nodes[i].force));
            nodes[parent].force = add(nodes[parent].force, felt);
        }
    }
}

void sk_update_coefficients(const Island* island) {
    Body* bodies = island->work->bodies;
    SpringState* states = island->states;
    for (int32_t i = 0; i < island->count; i++) {
        set_own_coefficients(island, i);
        bodies[i].sum = (Vec3){states[i].settings[SK_MASS], 0, 0};
    }
    sum_moments(island);
    for (int32_t i = 0; i < island->count; i++) {
        Coefficients* own = &states[i].coefficients;
        const Proportions* proportions = &states[i].proportions;
        own->carried_mass = bodies[i].sum.x;
        own->joint_mass = bodies[i].sum.z / square(proportions->length) * proportions->give_share;
        double chain_mass = states[island->springs[i].root].coefficients.carried_mass;
        // A contact on cloth drags the chains beside it along. A link moves mostly its own tip, and
        // any more stiffness would only slow the solve.
        double moved_mass = island->is_cloth ? chain_mass / 2 : own->carried_mass;
        double linked_mass = mix(states[i].settings[SK_MASS], own->carried_mass, 0.1);
        own->link_firmness = linked_mass * (LINK_FIRMNESS + 100 * own->stiffness);
        own->firmness = moved_mass * (CONTACT_FIRMNESS + 100 * own->stiffness);
        own->lasting_strength = chain_mass * (LASTING_STRENGTH + lesser(own->stiffness, STIFFEST));
        own->strength = chain_mass * (STRENGTH + lesser(own->stiffness, STIFFEST));
        bodies[i].sum = (Vec3){(own->inertia / island->span + own->drag) / island->span, 0, 0};
    }
    sum_moments(island);
    for (int32_t i = 0; i < island->count; i++) {
        const double* settings = states[i].settings;
        states[i].coefficients.joint_scale = bodies[i].sum.z / square(states[i].proportions.length);
        double rise = settings[SK_BUOYANCY] > 0 ? settings[SK_BUOYANCY] : -settings[SK_GRAVITY];
        bodies[i].sum = (Vec3){0, 0, rise};
    }
    sk_share_accelerations(island);
    for (int32_t i = 0; i < island->count; i++) {
        states[i].coefficients.lift = bodies[i].sum.z;
    }
}
