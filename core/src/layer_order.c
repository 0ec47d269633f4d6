// SPDX-License-Identifier: MIT
// This file learns from the rest pose on which side of each sheet the other layers belong, and how
// thick they can be without pushing each other out of that pose.
#include "layers.h"

// A corner is over a sheet if the way to it is within about 45 degrees of the sheet's normal.
#define FACING 0.7

// A corner's vote counts this many times its child's. Where a layer passes through a sheet at rest,
// the part that is nearer to its roots is the one that is right.
#define SENIORITY 8.0

// A layer has a side if that wins by this share of the votes. Two that cut across have none.
#define MAJORITY 0.5

// Pieces keep at most these shares of their distance at rest. In one layer it is less, so that the
// cloth can still gather.
#define KEPT_BETWEEN_LAYERS 0.95
#define KEPT_IN_A_LAYER 0.5

// They are at least this share of their radii thick, however near they are at rest. A skinned mesh
// does not follow its bones more closely. What is on the wrong side has to move anyway, and gets
// more.
#define THINNEST 0.25
#define THINNEST_CROSSED 0.6

// Within this share of its radii from a sheet, a corner lies in it and has less of a vote.
#define IN_THE_SHEET 0.1

typedef struct Votes {
    double front, all; // `front` is those for the sheet's front, less those for its back.
    double alignment;  // Above 0 if the layer's front and the sheet's face the same way.
} Votes;

// Tell whether a limb or the trunk is between two points, as between a braid on the chest and a
// cape.
static bool is_body_between(const Island* island, Segment line) {
    for (int32_t use = 0; use < island->use_count; use++) {
        Obstacle obstacle;
        sk_place_obstacle(island, use, &obstacle);
        const Shape* shape = &obstacle.shape;
        if (shape->kind != SK_CAPSULE) {
            continue;
        }
        Segment own = {into_frame(&obstacle.now, line.start), into_frame(&obstacle.now, line.end)};
        double ends = lesser(measure_capsule(shape, own.start).distance,
                             measure_capsule(shape, own.end).distance);
        if (measure_segment(shape, own, ZERO).distance < lesser(ends, 0) - shape->size.x / 4) {
            return true;
        }
    }
    return false;
}

// Return the sheet's panel that is nearest to a piece's corner, and set the line from it to that.
static int32_t nearest_panel(const Island* island, const Piece* piece, Feature corner,
                             int32_t sheet, Segment* line) {
    const Piece* pieces = island->work->pieces;
    line->start = line->end = corner == TIP ? piece->now.a.end : piece->now.a.start;
    int32_t nearest = sheet;
    double least = FAR;
    for (int32_t i = sheet; i >= 0; i = island->layouts[i].next) {
        if (!island->layouts[i].has_panel ||
            largest(max_each(sub(pieces[i].low, line->end), sub(line->end, pieces[i].high))) >
                least) {
            continue;
        }
        Place places[2];
        Vec3 way =
            sk_nearest_places(&piece->now, &pieces[i].now, (Feature[]){corner, FACE}, places);
        if (norm(way) < least) {
            least = norm(way);
            nearest = i;
            line->start = sub(line->end, way);
        }
    }
    return nearest;
}

static double seniority_of(const Island* island, int32_t spring, Feature corner) {
    double weight = corner == HEAD ? SENIORITY : 1;
    for (int32_t i = island->springs[spring].parent; i >= 0 && weight > TINY;
         i = island->springs[i].parent) {
        weight /= SENIORITY;
    }
    return weight;
}

// Let each corner of a layer vote on its side of a sheet. Both are given by their first springs.
static Votes count_votes(const Island* island, int32_t layer, int32_t sheet) {
    Votes votes = {0};
    for (int32_t i = layer; i >= 0; i = island->layouts[i].next) {
        const Piece* piece = &island->work->pieces[i];
        for (Feature corner = TIP; corner <= (island->layouts[i].is_top ? HEAD : TIP); corner++) {
            Segment line;
            const Piece* panel =
                &island->work->pieces[nearest_panel(island, piece, corner, sheet, &line)];
            double apart = distance(line.start, line.end);
            double height = dot(sub(line.end, line.start), panel->normal);
            if (absolute(height) < FACING * apart || is_body_between(island, line)) {
                continue;
            }
            // A corner that lies in the sheet says nothing, and one that is far from it little.
            double radii = piece->reach + panel->reach;
            double length = island->work->bodies[i].mount.length;
            double nearness = square(length / (length + apart));
            double vote = seniority_of(island, i, corner) * nearness *
                          clamp(height / (IN_THE_SHEET * radii), -1, 1);
            votes.front += vote;
            votes.all += absolute(vote);
            votes.alignment += dot(piece->normal, panel->normal) * square(nearness);
        }
    }
    return votes;
}

static int8_t winner(double front, double all) {
    return (int8_t)((front > MAJORITY * all) - (front < -MAJORITY * all));
}

static void order_layers(const Island* island, int32_t layer, int32_t sheet) {
    const Layout* layouts = island->layouts;
    Votes votes = count_votes(island, layer, sheet);
    if (layouts[layer].sheet >= 0) {
        // Of two sheets that face the same way, one is in front and the other behind.
        Votes others = count_votes(island, sheet, layer);
        double sign = votes.alignment + others.alignment > 0 ? -1 : 1;
        votes.front += sign * others.front;
        votes.all += others.all;
        island->layers[sheet].sides[layouts[layer].sheet] = winner(sign * votes.front, votes.all);
    }
    island->layers[layer].sides[layouts[sheet].sheet] = winner(votes.front, votes.all);
}

static double side_of(const Island* island, int32_t spring, int32_t of) {
    int32_t sheet = island->layouts[of].sheet;
    return sheet < 0 ? 0 : island->layers[island->layouts[spring].layer].sides[sheet];
}

Vec3 sk_proper_side(const Island* island, int32_t a, int32_t b) {
    double of_a = side_of(island, a, b);
    double of_b = side_of(island, b, a);
    const Piece* pieces = island->work->pieces;
    // Where one of two sheets has turned over, they disagree and this is near zero.
    Vec3 sum = sub(scale(pieces[b].normal, of_a), scale(pieces[a].normal, of_b));
    return scale(sum, of_a * of_b != 0 ? 0.5 : 1);
}

static void note_misplaced(const Island* island, Approach* approach) {
    Vec3 side = sk_proper_side(island, approach->springs[0], approach->springs[1]);
    for (int k = 0; k < 2 && dot(approach->normal, side) < -FACING; k++) {
        island->work->pieces[approach->springs[k]].is_misplaced = true;
    }
}

static void note_misplaced_between(const Island* island, int32_t a, int32_t b) {
    sk_visit_approaches(island, a, b, note_misplaced);
}

// Make the corners around an approach thin enough for it. The pieces keep their full radii
// meanwhile.
static void make_room(const Island* island, Approach* approach) {
    int32_t a = approach->springs[0];
    int32_t b = approach->springs[1];
    bool is_one_layer = island->layouts[a].layer == island->layouts[b].layer;
    double room = approach->now * (is_one_layer ? KEPT_IN_A_LAYER : KEPT_BETWEEN_LAYERS);
    double share = room / sk_thickness(island, approach->springs, approach->places);
    const Piece* pieces = island->work->pieces;
    if (pieces[a].is_misplaced || pieces[b].is_misplaced) {
        share = greater(share, THINNEST_CROSSED);
    }
    share = greater(share, THINNEST);
    int kind = radius_kind(island, a, b);
    for (int k = 0; k < 8 && share < 1; k++) {
        int piece = k / 4;
        int is_far = k / 2 % 2;
        int end = k % 2;
        Place place = approach->places[piece];
        if (place.across != !is_far && place.down != !end) {
            int32_t spring = approach->springs[piece];
            spring = is_far ? far_spring(island, spring) : spring;
            double* radius = &island->layers[spring].radii[kind][end];
            *radius = lesser(*radius, share * island->work->pieces[spring].radii[kind][end]);
        }
    }
}

static void make_room_between(const Island* island, int32_t a, int32_t b) {
    sk_visit_approaches(island, a, b, make_room);
}

// A bone's head is as thick as its parent's tip.
static void match_radii(const Island* island) {
    for (int pass = 0; pass < 2; pass++) {
        for (int32_t i = 0; i < island->count; i++) {
            int32_t parent = island->springs[i].parent;
            for (int kind = 0; kind < 2 && parent >= 0; kind++) {
                double* head = &island->layers[i].radii[kind][0];
                double* tip = &island->layers[parent].radii[kind][1];
                *head = *tip = lesser(*head, *tip);
            }
        }
    }
}

void sk_learn_layers(const Island* island) {
    const Layout* layouts = island->layouts;
    for (int32_t i = 0; i < island->count; i++) {
        island->layers[i] = (LayerState){.radii = {{FAR, FAR}, {FAR, FAR}}};
    }
    sk_place_pieces(island, 0);
    for (int32_t sheet = 0; sheet < island->count; sheet++) {
        for (int32_t i = 0;
             i < island->count && layouts[sheet].layer == sheet && layouts[sheet].sheet >= 0; i++) {
            if (layouts[i].collides && layouts[i].layer == i &&
                layouts[i].sheet < layouts[sheet].sheet) {
                order_layers(island, i, sheet);
            }
        }
    }
    sk_place_pieces(island, MARGIN);
    sk_visit_pairs(island, note_misplaced_between);
    sk_visit_pairs(island, make_room_between);
    match_radii(island);
}
