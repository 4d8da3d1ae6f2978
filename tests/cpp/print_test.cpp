// The expected texts are those of NumPy's array2string.
#include "twinfold/print.hpp"

#include <cmath>
#include <iomanip>
#include <sstream>

#include "core/layout.hpp"
#include "support/devices.hpp"
#include "twinfold/twinfold.hpp"

namespace twinfold {
namespace {

class Print : public testing::OnEveryDevice {
 protected:
  static Array array(std::vector<double> values, DType dtype = float64) {
    Array x = empty({values.size()}, {dtype, device()});
    x.assign(view(values));
    return x;
  }

  static Array counting(const Shape& shape) {
    return reshape(arange(element_count(shape), {.device = device()}), shape);
  }
};
TWINFOLD_ON_EVERY_DEVICE(Print);

TEST_P(Print, PadsWholeNumbers) {
  EXPECT_EQ(to_string(array({1, 0, 1}, bool_)), "[ True False  True]");
  EXPECT_EQ(to_string(array({1}, bool_)), "[ True]");
  EXPECT_EQ(to_string(array({-128, 5, 127}, int8)), "[-128    5  127]");
  EXPECT_EQ(to_string(array({0, 1e19}, uint64)), "[                   0 10000000000000000000]");
}

TEST_P(Print, GivesTheShortestDigitsOfEachDtype) {
  EXPECT_EQ(to_string(array({0.1, -2.5, 30})), "[ 0.1 -2.5 30. ]");
  EXPECT_EQ(to_string(array({0.1, 1.0 / 3}, float32)), "[0.1        0.33333334]");
  EXPECT_EQ(to_string(array({0.1, 1.0 / 3}, float16)), "[0.1    0.3333]");
  EXPECT_EQ(to_string(array({0.125, 0.375, 9.999}), {.precision = 2}), "[ 0.12  0.38 10.  ]");
  EXPECT_EQ(to_string(array({0.0, -0.0})), "[ 0. -0.]");
}

TEST_P(Print, TurnsToScientificNotation) {
  EXPECT_EQ(to_string(array({1, 1000})), "[   1. 1000.]");
  EXPECT_EQ(to_string(array({1, 1001})), "[1.000e+00 1.001e+03]");
  EXPECT_EQ(to_string(array({1e8})), "[1.e+08]");
  EXPECT_EQ(to_string(array({1e6}, float32)), "[1.e+06]");
  EXPECT_EQ(to_string(array({65504}, float16)), "[6.55e+04]");
  EXPECT_EQ(to_string(array({1e-5, 123456.78}, float32)), "[9.9999997e-06 1.2345678e+05]");
  EXPECT_EQ(to_string(array({0, -1.5e-300, 2})), "[ 0.0e+000 -1.5e-300  2.0e+000]");
  EXPECT_EQ(to_string(array({1e-9, 1.5}), {.suppress = true}), "[0.  1.5]");
}

TEST_P(Print, MakesRoomForNanAndInfinity) {
  EXPECT_EQ(to_string(array({NAN, 1, -HUGE_VAL})), "[ nan   1. -inf]");
  EXPECT_EQ(to_string(array({NAN, HUGE_VAL})), "[nan inf]");
  EXPECT_EQ(to_string(array({NAN, 1e10})), "[   nan 1.e+10]");
}

TEST_P(Print, HandlesNoAxesAndNoElements) {
  EXPECT_EQ(to_string(array({1}, bool_)[0]), "True");
  EXPECT_EQ(to_string(array({2})[0]), "2.");
  EXPECT_EQ(to_string(counting({3, 0})), "[]");
}

TEST_P(Print, NestsAndWraps) {
  EXPECT_EQ(to_string(counting({2, 2, 2})),
            "[[[0 1]\n"
            "  [2 3]]\n"
            "\n"
            " [[4 5]\n"
            "  [6 7]]]");
  EXPECT_EQ(to_string(counting({3, 4}).T()),
            "[[ 0  4  8]\n"
            " [ 1  5  9]\n"
            " [ 2  6 10]\n"
            " [ 3  7 11]]");
  EXPECT_EQ(to_string(counting({2, 7}), {.line_width = 24, .separator = ", ", .indent = 4}),
            "[[ 0,  1,  2,  3,\n"
            "       4,  5,  6],\n"
            "     [ 7,  8,  9, 10,\n"
            "      11, 12, 13]]");
}

TEST_P(Print, Summarises) {
  EXPECT_EQ(to_string(counting({1001})), "[   0    1    2 ...  998  999 1000]");
  EXPECT_EQ(to_string(counting({40, 30}), {.edge_items = 2}),
            "[[   0    1 ...   28   29]\n"
            " [  30   31 ...   58   59]\n"
            " ...\n"
            " [1140 1141 ... 1168 1169]\n"
            " [1170 1171 ... 1198 1199]]");
  EXPECT_EQ(to_string(counting({5, 2, 5}), {.threshold = 9, .edge_items = 1}),
            "[[[ 0 ...  4]\n"
            "  [ 5 ...  9]]\n"
            "\n"
            " ...\n"
            "\n"
            " [[40 ... 44]\n"
            "  [45 ... 49]]]");
  EXPECT_EQ(to_string(counting({20}), {.threshold = 9, .edge_items = 0}), "[... 19]");
}

TEST_P(Print, ReadsOnlyTheEdges) {
  EXPECT_EQ(to_string(broadcast_to(array({7}, int8), {std::int64_t{1} << 50})), "[7 7 7 ... 7 7 7]");
}

TEST_P(Print, TakesAStreamsPrecision) {
  std::ostringstream stream;
  stream << std::setprecision(3) << array({1.0 / 3, 2});
  EXPECT_EQ(stream.str(), "[0.333 2.   ]");
}

TEST_P(Print, RefusesNegativeOptions) {
  EXPECT_THROW(to_string(array({1}), {.precision = -1}), ValueError);
  EXPECT_THROW(to_string(array({1}), {.edge_items = -1}), ValueError);
  EXPECT_THROW(to_string(array({1}), {.indent = -1}), ValueError);
}

}  // namespace
}  // namespace twinfold
