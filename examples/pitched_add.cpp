// Copies two matrices to pitched device memory, adds one to the other in place, and copies the sum back.
#include <iostream>
#include <twinfold/twinfold.hpp>

namespace tw = twinfold;

int main() try {
  constexpr int rows = 200, columns = 80;
  for (const tw::Device device : tw::devices()) {
    std::vector<std::int32_t> xs(rows * columns), ys(rows * columns);
    for (int i = 0; i < rows * columns; ++i) {
      xs[i] = i;
      ys[i] = i % 2 == 0 ? i : -i;
    }
    const tw::AllocationOptions pitched{
        .dtype = tw::int32, .device = device, .memory = tw::MemoryKind::pitched};
    tw::Array x = tw::empty({rows, columns}, pitched), y = tw::empty({rows, columns}, pitched);
    x.assign(tw::view(xs.data(), {rows, columns}));
    y.assign(tw::view(ys.data(), {rows, columns}));
    y += x;
    tw::view(ys.data(), {rows, columns}).assign(y);

    int wrong = 0;
    for (int i = 0; i < rows * columns; ++i) wrong += ys[i] != (i % 2 == 0 ? 2 * i : 0) ? 1 : 0;
    std::cout << device.name() << ": rows " << y.pitch() << " bytes apart, " << wrong << " wrong\n";
    if (wrong != 0) return 1;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
