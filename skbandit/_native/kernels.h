/* Vector arithmetic on rows of doubles, compiled once per instruction set.
 *
 * A row's stride is a multiple of LANES or, where a kernel says so, 1. Every version does the
 * same operations in the same order, so the results do not depend on the processor.
 */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define LANES 4
#define INLINE static inline __attribute__((always_inline))

typedef double vec __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t bits __attribute__((vector_size(32), aligned(8), may_alias));

#define AT(pointer) (*(vec *)(pointer))
#define ALL(x) ((vec){x, x, x, x})
#define SELECT(mask, yes, no) ((vec)(((mask) & (bits)(yes)) | (~(mask) & (bits)(no))))
#define SUM(v) (((v)[0] + (v)[2]) + ((v)[1] + (v)[3]))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* Runs STEP(at, n) over a row in blocks of n vectors, n a constant, so a block fits registers. */
#define IN_BLOCKS(stride, STEP)                                                                  \
    do {                                                                                         \
        ptrdiff_t at = 0;                                                                        \
        for (; (stride) - at > 8 * LANES; at += 8 * LANES) STEP(at, 8);                          \
        switch (((stride) - at) / LANES) {                                                       \
            case 1: STEP(at, 1); break;                                                          \
            case 2: STEP(at, 2); break;                                                          \
            case 3: STEP(at, 3); break;                                                          \
            case 4: STEP(at, 4); break;                                                          \
            case 5: STEP(at, 5); break;                                                          \
            case 6: STEP(at, 6); break;                                                          \
            case 7: STEP(at, 7); break;                                                          \
            case 8: STEP(at, 8); break;                                                          \
        }                                                                                        \
    } while (0)

/* Consecutive rows of a CSR matrix. */
typedef struct {
    const int64_t *starts;
    const int32_t *columns;
    const double *values;
    ptrdiff_t n;
} Rows;

/* A table of weights, kept lazily as a * base + b * shadow. */
typedef struct {
    const double *base, *shadow;
    double a, b;
} Blend;

/* The gradients of some rows of weights, side by side. */
typedef struct {
    const double *gradients, *units, *means;
    const int32_t *rows;
    ptrdiff_t n, intercept;
} Slots;

/* The tables that AdaGrad steps in, and by how much; lag may be NULL. */
typedef struct {
    double *base, *lag, *squares;
    double rate, lag_rate, growth, damping;
} Descent;

#define KERNELS(X)                                                                               \
    X(void, score_rows, (double *, Rows, Blend, ptrdiff_t))                                      \
    X(void, add_rows, (double *, Rows, const double *, double, ptrdiff_t))                       \
    X(void, adagrad, (Descent, Slots, double *, ptrdiff_t))                                      \
    X(void, combine, (double *, const double *, ptrdiff_t, const double *, ptrdiff_t, ptrdiff_t, \
                      ptrdiff_t))                                                                \
    X(void, max_plus, (double *, const double *, const double *, ptrdiff_t, ptrdiff_t,           \
                       ptrdiff_t))                                                               \
    X(void, dots, (double *, const double *, const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t))   \
    X(double, exp_rows, (double *, const double *, ptrdiff_t, ptrdiff_t, double *))              \
    X(double, normalise, (double *, const double *, ptrdiff_t, double *))                        \
    X(void, divide, (double *, const double *, const double *, ptrdiff_t))                       \
    X(void, rescale, (double *, const double *, double, ptrdiff_t))                              \
    X(void, mix, (double *, double, const double *, double, ptrdiff_t))                          \
    X(double, magnitude, (const double *, ptrdiff_t))

#define FIELD(result, name, arguments) result (*name) arguments;
#define ENTRY(result, name, arguments) NAME(name),
typedef struct { KERNELS(FIELD) } Kernels;

#ifdef DEFINE_KERNELS

#define NAME(name) portable_##name
#define TARGET
#define MAX(a, b) SELECT((a) > (b), a, b)
#define MIN(a, b) SELECT((a) < (b), a, b)
#define ROOT(v) ((vec){sqrt((v)[0]), sqrt((v)[1]), sqrt((v)[2]), sqrt((v)[3])})
#include "kernels_body.h"

#if defined(__x86_64__)
#undef NAME
#undef TARGET
#undef MAX
#undef MIN
#undef ROOT
#define NAME(name) avx2_##name
#define TARGET __attribute__((target("avx2")))
#define MAX __builtin_ia32_maxpd256
#define MIN __builtin_ia32_minpd256
#define ROOT __builtin_ia32_sqrtpd256
#include "kernels_body.h"
#define HAS_AVX2() __builtin_cpu_supports("avx2")
#else
#define avx2_kernels portable_kernels
#define HAS_AVX2() 0
#endif

#endif
