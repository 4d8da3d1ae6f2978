// Squares two host vectors on a device without blocking, and then waits for both.
#include <algorithm>
#include <iostream>
#include <twinfold/twinfold.hpp>

namespace tw = twinfold;

int main() try {
  for (const tw::Device device : tw::devices()) {
    std::vector<float> xs(1024, 3), ys(1024, 5);
    const auto square = tw::fuse([](tw::Array x) { x.assign(x * x); }, device);
    const auto both = tw::when_all(square.submit(tw::view(xs)), square.submit(tw::view(ys)));
    both.wait();

    const bool is_right = std::ranges::count(xs, 9) == 1024 && std::ranges::count(ys, 25) == 1024;
    std::cout << device.name() << (is_right ? ": both squared\n" : ": WRONG\n");
    if (!is_right) return 1;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
