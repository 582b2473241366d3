/* Chooses a basis's landmarks or frequencies, and estimates its error. */
#include "gram/basis.h"

#include "base/dense.h"
#include "gram/low_rank.h"
#include "kernel/spectral.h"

#include <stdlib.h>
#include <string.h>

enum { CANDIDATES_EACH = 3, FEWEST_CANDIDATES = 2000, JUDGES = 512, FEW_JUDGES = 16, MOST_FOURIER_INPUTS = 5000 };
enum { SQUARES = 4 }; /* matrices of the basis's size that a fit holds at once */

static size_t candidate_count(km_basis_parameters wanted)
{
    return wanted.nystrom != KM_UNSET ? km_max(CANDIDATES_EACH * km_basis_size(wanted), FEWEST_CANDIDATES) : 0;
}

size_t km_basis_sample_size(km_basis_parameters wanted)
{
    return candidate_count(wanted) + JUDGES;
}

typedef struct {
    double priority;
    uint32_t row;
} ticket;

/* The rows of least priority, in that order. */
static uint32_t *draw_rows(km_arena *arena, km_subset on, uint64_t seed, size_t count)
{
    KM_SCRATCH(scratch);
    const uint32_t *origins = km_gram_points(on.gram, KM_LEFT)->origins;
    ticket *tickets = km_alloc_raw(&scratch, on.count, sizeof *tickets);
    uint32_t *rows = km_alloc(arena, count, sizeof *rows);
    size_t found = 0;
    arena->failed |= scratch.failed;
    for (double limit = 1.5 * (double)count / (double)on.count; !arena->failed && found < count; limit *= 2) {
        found = 0;
        for (const uint32_t *row = on.rows; row < on.rows + on.count; row++) {
            tickets[found] = (ticket){km_row_priority(seed, origins[*row]), *row};
            found += tickets[found].priority < limit;
        }
        qsort(tickets, found, sizeof *tickets, km_compare_doubles);
    }
    if (!arena->failed)
        for (size_t i = 0; i < count; i++)
            rows[i] = tickets[i].row;
    return rows;
}

static km_status choose_landmarks(km_arena *arena, km_subset candidates, size_t most, uint64_t seed, km_basis *basis)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(candidates.gram);
    km_low_rank low;
    KM_TRY(km_low_rank_create(&scratch, candidates, (km_rank_rule){most}, seed, &low));
    const size_t m = basis->size = low.rank;
    if (!m)
        return km_fail(ctx, KM_ENUMERIC, "--nystrom finds no row with K(x,x) above 0; check the kernel with kmercer");
    uint32_t *rows = km_alloc(&scratch, m, sizeof *rows);
    basis->program = km_gram_program(candidates.gram);
    basis->upper = km_alloc(arena, m, m * sizeof *basis->upper);
    if (!rows || !basis->upper)
        return km_out_of_memory(ctx);
    for (size_t k = 0; k < m; k++) {
        rows[k] = candidates.rows[low.pivots[k]];
        for (size_t j = k; j < m; j++)
            if (low.pivots[j] - low.local.first < low.local.count)
                basis->upper[k * m + j] = low.factor[k * low.local.count + low.pivots[j] - low.local.first];
    }
    KM_TRY(km_sum(candidates.ranks, basis->upper, m * m));
    return km_points_subset(ctx, arena, km_gram_points(candidates.gram, KM_LEFT), rows, m, &basis->points);
}

static km_status check_frequencies(km_context *ctx, double amplitude, const km_feature_layout *layout)
{
    if (!isfinite(amplitude))
        return km_fail(
            ctx, KM_EOPTION,
            "--fourier needs rbf, laplacian or matern, or a sum or product of them; --nystrom takes any kernel");
    if (layout->features > MOST_FOURIER_INPUTS)
        return km_fail(ctx, KM_EOPTION, "--fourier takes %d features at most, and there are %zu; use --nystrom",
                       MOST_FOURIER_INPUTS, layout->features);
    return KM_OK;
}

static km_status draw_frequencies(km_arena *arena, const km_gram *gram, const km_feature_layout *layout, uint64_t seed,
                                  km_basis *basis)
{
    const size_t count = basis->size, width = layout->features + layout->sparse;
    const double amplitude = km_spectral_amplitude(km_gram_program(gram)->root);
    km_random random = km_random_start(seed, 0);
    KM_TRY(check_frequencies(km_gram_context(gram), amplitude, layout));
    km_program *program = km_alloc(arena, 1, sizeof *program);
    double *frequency = km_alloc(arena, width, sizeof *frequency);
    km_points *points = &basis->points;
    *points = (km_points){.count = count,
                          .numbers = km_matrix_sparse(arena, count, width, count * width),
                          .object_count = layout->objects,
                          .objects = km_alloc(arena, layout->objects, sizeof(km_sequences)),
                          .whence = " of the frequencies",
                          .origins = km_iota(arena, count)};
    for (size_t c = 0; c < layout->objects && !arena->failed; c++) /* text columns that the kernel does not see */
        points->objects[c] = (km_sequences){km_alloc(arena, count + 1, sizeof(size_t)), km_iota(arena, 0)};
    KM_TRY(km_arena_check(km_gram_context(gram), arena));
    for (size_t k = 0; k < count; k++) {
        if (k % 2 == 0)
            km_draw_frequency(km_gram_program(gram)->root, &random, memset(frequency, 0, width * sizeof *frequency));
        for (size_t c = 0; c < width; c++)
            km_matrix_push(&points->numbers, c, k % 2 ? -frequency[c] : frequency[c]);
        km_matrix_end_row(&points->numbers);
    }
    basis->program = program;
    basis->scale = sqrt(2 * amplitude / (double)count);
    return km_compile_text(km_gram_context(gram), arena, KM_FOURIER_BASIS, layout, program);
}

/* Scales the sample's diagonal and off-diagonal errors separately, to those of the whole n x n matrix. */
static km_status estimate_error(km_subset judges, double n, km_basis *basis)
{
    KM_SCRATCH(scratch);
    km_context *ctx = km_gram_context(judges.gram);
    const size_t count = judges.count, m = basis->size;
    const double off_diagonal = count > 1 ? (n - 1) / (double)(count - 1) : 0;
    double *exact = km_alloc_raw(&scratch, count, count * sizeof *exact), missed = 0, whole = 0;
    double *near = km_alloc(&scratch, count, count * sizeof *near),
           *phi = km_alloc_raw(&scratch, count, m * sizeof *phi);
    const uint32_t *all = km_iota(&scratch, count);
    km_points points;
    km_basis_values values;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_gram_block(judges.gram, judges.rows, count, judges.rows, count, exact, count));
    KM_TRY(km_points_subset(ctx, &scratch, km_gram_points(judges.gram, KM_LEFT), judges.rows, count, &points));
    const bool looked_up = points.serials; /* a copy of such points has no kernel values */
    KM_TRY(km_basis_meet(ctx, &scratch, basis, looked_up ? km_gram_points(judges.gram, KM_LEFT) : &points, KM_DOUBLE,
                         &values));
    KM_TRY(km_basis_features(&values, looked_up ? judges.rows : all, count, phi));
    KM_TRY(km_syrk(ctx, 1, km_dense(phi, count, m), 0, near, count));
    for (size_t i = 0; i < count; i++) {
        basis->diagonal += fabs(exact[i * count + i]) / (double)count;
        for (size_t j = i, at = i * count + i; j < count; j++, at++) {
            const double weight = j == i ? 1 : sqrt(2 * off_diagonal);
            missed = hypot(missed, weight * (exact[at] - near[at]));
            whole = hypot(whole, weight * exact[at]);
        }
    }
    basis->diagonal = basis->diagonal > 0 ? basis->diagonal : 1;
    basis->error = whole > 0 ? missed / whole : 0;
    return KM_OK;
}

static km_status check_size(km_context *ctx, km_basis_parameters wanted, size_t size, size_t features, size_t budget)
{
    char needed[KM_NUMBER_SIZE];
    const double square = SQUARES * sizeof(double), each = wanted.fourier != KM_UNSET ? square * (double)features : 0;
    const double bytes = (square * (double)size + each) * (double)size; /* a frequency is held in several forms */
    if (wanted.nystrom != KM_UNSET && wanted.fourier != KM_UNSET)
        return km_fail(ctx, KM_EOPTION, "give --nystrom or --fourier, not both");
    if (bytes <= (double)budget || (wanted.features_only && wanted.fourier != KM_UNSET))
        return KM_OK;
    return km_fail(ctx, KM_EMEMORY,
                   "%zu features take %s, which is past --memory; raise that, or give --%s %.0f at most", size,
                   km_format_bytes(bytes, needed), wanted.nystrom != KM_UNSET ? "nystrom" : "fourier",
                   floor((sqrt(each * each + 4 * square * (double)budget) - each) / (2 * square)));
}

km_status km_basis_create(km_arena *arena, km_subset on, size_t population, const km_feature_layout *layout,
                          km_basis_parameters wanted, uint64_t seed, size_t budget, km_basis *basis)
{
    KM_SCRATCH(scratch);
    const size_t size = wanted.nystrom != KM_UNSET ? km_min(km_basis_size(wanted), on.count) : km_basis_size(wanted);
    KM_TRY(check_size(km_gram_context(on.gram), wanted, size, km_min(layout->features, MOST_FOURIER_INPUTS), budget));
    const size_t drawn = km_min(km_basis_sample_size(wanted), on.count);
    const uint32_t *rows = draw_rows(&scratch, on, seed, drawn);
    KM_TRY(km_arena_check(km_gram_context(on.gram), &scratch));
    /* The factor of the candidates and the landmarks' own must fit together. */
    const size_t columns = budget / km_max(size * sizeof(double), 1), affordable = columns - km_min(size, columns);
    km_subset candidates = {on.gram, rows, km_min(km_min(candidate_count(wanted), affordable), drawn), on.ranks};
    candidates.ranks = km_ranks_for(on.ranks, candidates.count);
    *basis = (km_basis){.size = size, .scale = 1};
    if (wanted.nystrom != KM_UNSET)
        KM_TRY(choose_landmarks(arena, candidates, size, seed, basis));
    else
        KM_TRY(draw_frequencies(arena, on.gram, layout, seed, basis));
    const size_t judges =
        km_min(wanted.unjudged ? FEW_JUDGES : JUDGES, drawn); /* not candidates, if there are enough rows */
    return estimate_error((km_subset){on.gram, rows + drawn - judges, judges, NULL}, (double)population, basis);
}
