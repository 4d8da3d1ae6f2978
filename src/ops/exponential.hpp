// The steps of the exponential that other functions share.
#pragma once

#include "ops/pair.hpp"

namespace twinfold::ops {

/// significand * 2^exponent, where the significand is positive and within a few binades of 1.
struct Scaled {
  Pair significand;
  Whole exponent;
};

/// Below this magnitude of x, exp(x) is a normal number.
inline double exp_limit(Value x) { return by_precision(x, 87, 708); }

/// exp(x), with an error of about a quarter of a last place.
Scaled exp_of_pair(Pair x);

/// x * 2^n, for a result that is a normal number.
Value scale(Value x, Whole n);
/// x * 2^n for a significand x and any n, underflowing and overflowing as it should.
Value scale_widely(Value x, Whole n);

}  // namespace twinfold::ops
