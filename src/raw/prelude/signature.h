// Compiled ahead of a user's source on both devices. It turns a kernel's parameter types into numbers, which
// src/raw/signature.cpp decodes.
namespace twinfold_raw {

template <class T>
struct Kind {
  static constexpr int value = 0;
};
#define TWINFOLD_KIND(T, kind)         \
  template <>                          \
  struct Kind<T> {                     \
    static constexpr int value = kind; \
  };
TWINFOLD_KIND(bool, 1)
TWINFOLD_KIND(unsigned char, 2)
TWINFOLD_KIND(unsigned short, 2)
TWINFOLD_KIND(unsigned, 2)
TWINFOLD_KIND(unsigned long, 2)
TWINFOLD_KIND(unsigned long long, 2)
TWINFOLD_KIND(char, 3)
TWINFOLD_KIND(signed char, 3)
TWINFOLD_KIND(short, 3)
TWINFOLD_KIND(int, 3)
TWINFOLD_KIND(long, 3)
TWINFOLD_KIND(long long, 3)
TWINFOLD_KIND(float, 4)
TWINFOLD_KIND(double, 4)
#undef TWINFOLD_KIND

template <class T, class Scalar = T>
constexpr int element = Kind<Scalar>::value * 10 + (Kind<Scalar>::value != 0 ? sizeof(Scalar) : 0) + alignof(T) * 1000;

// The digits, from the lowest: a scalar's size, its kind, the way of passing, and then the alignment.
template <class T>
struct Pointee {
  static constexpr int value = element<T>;
};
template <class T>
struct Pointee<const T> {
  static constexpr int value = Pointee<T>::value + 100;
};
template <class T>
struct Pointee<volatile T> : Pointee<T> {};
template <class T>
struct Pointee<const volatile T> : Pointee<const T> {};
#define TWINFOLD_ROWS(qualifier)              \
  template <class T, decltype(sizeof 0) n> \
  struct Pointee<qualifier T[n]> : Pointee<qualifier T> {};
TWINFOLD_ROWS()
TWINFOLD_ROWS(const)
TWINFOLD_ROWS(volatile)
TWINFOLD_ROWS(const volatile)
#undef TWINFOLD_ROWS
template <>
struct Pointee<void> {
  static constexpr int value = 1000;
};
#define TWINFOLD_VECTOR(V)                                   \
  template <>                                                \
  struct Pointee<V> {                                        \
    static constexpr int value = element<V, decltype(V::x)>; \
  };
#define TWINFOLD_VECTORS(name) TWINFOLD_VECTOR(name##2) TWINFOLD_VECTOR(name##3) TWINFOLD_VECTOR(name##4)
TWINFOLD_VECTORS(char)
TWINFOLD_VECTORS(uchar)
TWINFOLD_VECTORS(short)
TWINFOLD_VECTORS(ushort)
TWINFOLD_VECTORS(int)
TWINFOLD_VECTORS(uint)
TWINFOLD_VECTORS(float)
TWINFOLD_VECTOR(double2)
TWINFOLD_VECTOR(double3)
#undef TWINFOLD_VECTORS
#undef TWINFOLD_VECTOR

template <class T>
struct Code {
  static constexpr int value = element<T>;
};
template <class T>
struct Code<T*> {
  static constexpr int value = Pointee<T>::value + 100;
};

template <int... codes>
struct Codes {
  static constexpr int values[]{codes..., 0};
};

template <class Function>
struct Signature;
template <class... Parameters>
struct Signature<void (*)(Parameters...)> {
  using Type = Codes<Code<Parameters>::value...>;
};

/// NVRTC gives the numbers back inside this kernel's mangled name.
template <class Codes>
__global__ void probe() {}

}  // namespace twinfold_raw
