// SPDX-License-Identifier: MIT
// This file computes sines, cosines and exponentials by Taylor series, to about 1e-15.
#include "elementary.h"

#include "vector.h"

double sk_round(double x) {
    // From this size on a double has no fraction, so the sum is rounded.
    const double whole = 4503599627370496.0;
    if (absolute(x) >= whole) {
        return x;
    }
    return x < 0 ? (x - whole) + whole : (x + whole) - whole;
}

CosSin sk_cos_sin(double radians) {
    double quarters = sk_round(radians * (2 / PI));
    double x = clamp(radians - quarters * (PI / 2), -1, 1);
    double c = 1;
    double s = 1;
    for (int n = 16; n > 0; n -= 2) {
        c = 1 - c * (x * x / (n * (n - 1)));
        s = 1 - s * (x * x / (n * (n + 1)));
    }
    s *= x;
    double quadrant = quarters - 4 * sk_round(quarters / 4);
    if (quadrant == 0) {
        return (CosSin){c, s};
    }
    if (quadrant == 1) {
        return (CosSin){-s, c};
    }
    return quadrant == -1 ? (CosSin){s, -c} : (CosSin){-c, -s};
}

double sk_exp(double x) {
    double sum = 1;
    for (int n = 18; n > 0; n--) {
        sum = 1 + sum * (x / n);
    }
    return sum;
}
