// CUDA's atomics and common intrinsics, for a host compiler.
// clang-format off
namespace twinfold_raw {
template <class T> struct Same { using Type = T; };
template <class To, class From> To reinterpret(From from) { To to; __builtin_memcpy(&to, &from, sizeof to); return to; }

template <class To> To saturate(float x) {
  constexpr To least = std::is_signed_v<To> ? To(1U << 31) : 0, most = ~least;
  return x != x ? 0 : x <= float(least) ? least : x >= float(most) ? most : To(x);
}
}  // namespace twinfold_raw

#define TWINFOLD_OPERAND(name) typename twinfold_raw::Same<T>::Type name
#define TWINFOLD_ATOMIC(name, takes_floats, result, ...)                                                     \
  template <class T>                                                                                   \
  TWINFOLD_UNCHECKED T name(T* address, __VA_ARGS__) {                                                 \
    static_assert(takes_floats || std::is_integral_v<T>, "CUDA has " #name " for integers only");      \
    TWINFOLD_TOUCH(address, sizeof(T), atomic);                                                        \
    T old, fresh;                                                                                      \
    __atomic_load(address, &old, __ATOMIC_RELAXED);                                                    \
    do fresh = (result);                                                                               \
    while (!__atomic_compare_exchange(address, &old, &fresh, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
    return old;                                                                                        \
  }
TWINFOLD_ATOMIC(atomicAdd, true, old + value, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicSub, false, old - value, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicExch, true, value, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicMin, false, value < old ? value : old, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicMax, false, value > old ? value : old, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicAnd, false, old & value, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicOr, false, old | value, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicXor, false, old ^ value, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicInc, false, old >= value ? 0 : old + 1, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicDec, false, old == 0 || old > value ? value : old - 1, TWINFOLD_OPERAND(value))
TWINFOLD_ATOMIC(atomicCAS, false, old == expected ? value : old, TWINFOLD_OPERAND(expected), TWINFOLD_OPERAND(value))

// Of a NaN and a number, both give the number.
template <class A, class B, class T = std::common_type_t<A, B>> T min(A a, B b) { return T(b) < T(a) || a != a ? T(b) : T(a); }
template <class A, class B, class T = std::common_type_t<A, B>> T max(A a, B b) { return T(b) > T(a) || a != a ? T(b) : T(a); }
template <class T> T __ldg(const T* address) { return *address; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) { unsigned r = 0; for (int i = 0; i < 32; ++i) r |= (x >> i & 1) << (31 - i); return r; }
inline int __mulhi(int a, int b) { return int(int64_t{a} * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

inline int __float_as_int(float x) { return twinfold_raw::reinterpret<int>(x); }
inline unsigned __float_as_uint(float x) { return twinfold_raw::reinterpret<unsigned>(x); }
inline float __int_as_float(int x) { return twinfold_raw::reinterpret<float>(x); }
inline float __uint_as_float(unsigned x) { return twinfold_raw::reinterpret<float>(x); }
inline long long __double_as_longlong(double x) { return twinfold_raw::reinterpret<long long>(x); }
inline double __longlong_as_double(long long x) { return twinfold_raw::reinterpret<double>(x); }
inline int __float2int_rn(float x) { return twinfold_raw::saturate<int>(rintf(x)); }
inline int __float2int_rz(float x) { return twinfold_raw::saturate<int>(x); }
inline int __float2int_rd(float x) { return twinfold_raw::saturate<int>(floorf(x)); }
inline int __float2int_ru(float x) { return twinfold_raw::saturate<int>(ceilf(x)); }
inline unsigned __float2uint_rn(float x) { return twinfold_raw::saturate<unsigned>(rintf(x)); }
inline float __int2float_rn(int x) { return float(x); }

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
template <class T> double rsqrt(T x) { return 1 / sqrt(double(x)); }
inline float __saturatef(float x) { return min(max(x, 0.0F), 1.0F); }
// The C library has reserved some of these names, so they are macros.
#define __expf(x) expf(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
#define __sinf(x) sinf(x)
#define __cosf(x) cosf(x)
#define __tanf(x) tanf(x)
#define __powf(x, y) powf(x, y)
#define __sincosf(x, sine, cosine) sincosf(x, sine, cosine)
#define __fdividef(x, y) (float(x) / float(y))
#define __fadd_rn(x, y) (float(x) + float(y))
#define __fsub_rn(x, y) (float(x) - float(y))
#define __fmul_rn(x, y) (float(x) * float(y))
#define __fdiv_rn(x, y) (float(x) / float(y))
#define __fsqrt_rn(x) sqrtf(x)
#define __fmaf_rn(x, y, z) fmaf(x, y, z)
#define __fma_rn(x, y, z) fma(double(x), double(y), double(z))
// clang-format on
