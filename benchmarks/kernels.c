/* The kernels that touch weights, and bare loops over the same rows. kernels.py times them. */
#include "kernel_sets.h"

#define vec portable_vec
#define bits portable_bits

enum { READ, READ_AND_WRITE, SCORE, ADD, ADAGRAD };

/* STRIDE is set when compiling, so that the bare loops unroll as the kernels do. */
INLINE void bare(double *table, const int32_t *columns, int64_t n, const int writes, double *out) {
    bits seen[STRIDE / LANES] = {{0}};
    for (int64_t j = 0; j < n; j++) {
        double *row = table + columns[j] * (ptrdiff_t)STRIDE;
        for (int k = 0; k < STRIDE && j + AHEAD < n; k += 2 * LANES)
            PREFETCH(table + columns[j + AHEAD] * (ptrdiff_t)STRIDE + k);
        for (int k = 0; k < STRIDE; k += LANES) {
            if (writes) AT(row + k) += 1.0;
            else seen[k / LANES] |= (bits)AT(row + k);
        }
    }
    for (int k = 0; k < STRIDE; k += LANES) AT(out + k) = (vec)seen[k / LANES];
}

/* One pass over the items. `ones`, `zeros` and `out` hold a row for each entry of any item. */
void run(int kind, double **tables, int n_tables, const int64_t *starts, const int32_t *columns,
         const double *values, const int64_t *bounds, ptrdiff_t n_items, const double *ones,
         const double *zeros, double *out) {
    KernelSet sets[4];
    runnable_sets(sets);
    const Kernels vector = *sets[0].kernels;
    for (ptrdiff_t i = 0; i < n_items; i++) {
        const Rows rows = {starts + bounds[i], columns, values, bounds[i + 1] - bounds[i]};
        const int64_t first = rows.starts[0], n = rows.starts[rows.n] - first;
        if (kind == SCORE) {
            vector.score_rows(out, rows, (Blend){tables[0], tables[0], 1, 0}, STRIDE);
        } else if (kind == ADD) {
            vector.add_rows(tables[0], rows, ones, 1, STRIDE);
        } else if (kind == ADAGRAD) {
            vector.adagrad((Descent){tables[0], tables[1], tables[2], 1, 1, 1, 1},
                           (Slots){ones, ones, zeros, columns + first, n, 0}, out, STRIDE);
        } else if (kind == READ) {
            bare(tables[0], columns + first, n, 0, out);
        } else {
            for (int t = 0; t < n_tables; t++) bare(tables[t], columns + first, n, 1, out);
        }
    }
}

enum { READ_MATRIX, COMBINE, DOTS, MAX_PLUS, EXP_ROWS };

/* A chain's kernels on one matrix of transitions, which stays in the cache. */
void repeat(int kind, const double *matrix, ptrdiff_t n_rows, const double *in, double *out,
            ptrdiff_t n_times) {
#ifdef __AVX512F__
    typedef avx512_bits widest;
#else
    typedef bits widest;
#endif
    KernelSet sets[4];
    runnable_sets(sets);
    const Kernels vector = *sets[0].kernels;
    double lowest = 0;
    while (n_times--) {
        if (kind == COMBINE) {
            vector.combine(out, matrix, STRIDE, in, 1, n_rows, STRIDE);
        } else if (kind == DOTS) {
            vector.dots(out, matrix, in, 1, n_rows, STRIDE);
        } else if (kind == MAX_PLUS) {
            vector.max_plus(out, matrix, in, 1, n_rows, STRIDE);
        } else if (kind == EXP_ROWS) {
            vector.exp_rows(out, matrix, 1, n_rows * STRIDE, &lowest);
        } else {
            const widest *read = (const widest *)matrix;
            widest seen[4] = {{0}}; /* few enough to stay in registers */
            for (size_t at = 0; at + 4 <= n_rows * STRIDE * sizeof(double) / sizeof(widest); at += 4)
                for (int k = 0; k < 4; k++) seen[k] |= read[at + k];
            for (int k = 0; k < 4; k++) ((widest *)out)[k] = seen[k];
            __asm__ volatile("" ::: "memory"); /* or the repeats might be dropped */
        }
    }
}
