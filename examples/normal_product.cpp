// Fills an N x M matrix A and a vector x in managed memory, and computes y = A^T (A x) in one pass over A.
// Usage: normal_product [N M]
#include <iostream>
#include <random>
#include <twinfold/twinfold.hpp>

namespace tw = twinfold;

namespace {

tw::Array random_array(const tw::Shape& shape, tw::Device device) {
  std::minstd_rand engine(shape.size());
  tw::Array array =
      tw::empty(shape, {.dtype = tw::float32, .device = device, .memory = tw::MemoryKind::managed});
  const tw::HostAccess<float> elements(array);
  std::generate_n(elements.data(), array.size(),
                  [&] { return std::uniform_real_distribution<float>()(engine); });
  return array;
}

}  // namespace

int main(int count, char** words) try {
  if (count != 1 && count != 3) throw std::invalid_argument("usage: normal_product [N M]");
  const std::int64_t n = count == 3 ? std::stoll(words[1]) : 8, m = count == 3 ? std::stoll(words[2]) : 8;

  std::vector<float> first;
  for (const tw::Device device : tw::devices()) {
    const tw::Array a = random_array({n, m}, device), x = random_array({m}, device);
    const tw::Array y = tw::matmul(a.T(), tw::matmul(a, x));
    if (device.is_cpu()) {
      first = y.to_vector<float>();
      for (const auto& [name, array] : {std::pair{"A", a}, {"A^T", a.T()}, {"x", x}, {"y", y}})
        std::cout << name << " =\n" << tw::to_string(array, {.precision = 3, .suppress = true}) << '\n';
    }
    // x . y is the squared length of A x.
    const double dot = tw::vecdot(x, y).item<double>();
    const double length = tw::sum(tw::square(tw::matmul(a, x))).item<double>();
    const bool is_right = y.to_vector<float>() == first && std::abs(dot - length) <= 1e-4 * length;
    std::cout << device.name()
              << (!is_right         ? ": WRONG\n"
                  : device.is_cpu() ? ": right\n"
                                    : ": right, with the CPU's bits\n");
    if (!is_right) return 1;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
