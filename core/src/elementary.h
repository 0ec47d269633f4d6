// SPDX-License-Identifier: MIT
// These elementary functions give the same bits on every machine, which a system's own do not.
#pragma once

typedef struct CosSin {
    double cos, sin;
} CosSin;

// Round to the nearest whole number, and a half to the even one.
double sk_round(double x);

CosSin sk_cos_sin(double radians);

// Return e to a power from -1 to 1.
double sk_exp(double x);
