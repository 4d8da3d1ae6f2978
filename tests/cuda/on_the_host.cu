// Passes a future and an exception between the library and a program from another compiler. It needs no GPU.

#include <iostream>
#include <twinfold/twinfold.hpp>

namespace tw = twinfold;

int main() {
  const tw::Array x = tw::asarray({1, 2, 3});
  const auto squares = tw::fuse([](const tw::Array& a) { return tw::sum(a * a); });
  std::cout << squares.submit(x).then([](const tw::Array& total) { return total.item<int>(); }).result()
            << '\n';
  try {
    tw::eval(x + tw::ones(5));
  } catch (const tw::ValueError& error) {
    std::cout << error.what() << '\n';
  }
}
