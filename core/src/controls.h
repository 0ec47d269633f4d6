// SPDX-License-Identifier: MIT
// This file defines the data of the optional controls: axis limits, jiggle and pins.
#pragma once

#include <stdint.h>

#include "elementary.h"
#include "vector.h"

// This limits a joint's swing about its own X or Z. Angles are halved, as in a quaternion.
typedef struct AxisLimit {
    CosSin middle; // Of the range.
    CosSin reach;  // From the middle to either end.
    uint8_t is_set;
    uint8_t is_locked; // The range is 0 to 0, so the joint is a hinge about its other axis.
} AxisLimit;

// Pairs are of the last step and the one before.
typedef struct Jiggle {
    Vec3 offsets[2]; // m by which the head lags, in `axes`.
    Quat axes[2];    // The spring's animated rotation in the world.
    Vec3 places[2];  // m, where the head would be with no offset of its own.
} Jiggle;

// This is part of the state. It is kept up only in islands that jiggle or have pins.
typedef struct ControlState {
    Jiggle jiggle;
    double grip;     // From 0 to 1. It follows the pin's weight, at a bounded rate.
    Vec3 goal;       // m, where the pin would have the tip.
    Vec3 miss;       // m from there to where the last step left it.
    double tautness; // In a root: the grip of a pin that draws its chain straight, or 0.
} ControlState;
