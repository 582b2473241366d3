/* A learned kernel as an expression with embeddings. */
#include "auto/learned/batch_solver.h"
#include "auto/learned/objective.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static const char *const embedding_names[] = {"warp", "metric"};

static km_embedding make_embedding(km_arena *arena, const km_learned_kernel *kernel, km_term term)
{
    const km_knots *knots = &kernel->knots;
    const size_t d = knots->count, count = knots->starts[d];
    float *rises = km_alloc(arena, count, sizeof *rises), *heights = km_alloc(arena, count, sizeof *heights);
    km_embedding embedding = {.name = embedding_names[term]};
    if (arena->failed)
        return embedding;
    km_term_warps(kernel, term, rises, heights);
    for (size_t k = 0; k < d; k++)
        km_export_warp(arena, knots, k, heights + knots->starts[k], 1, NULL, &embedding);
    if (!arena->failed)
        km_level_after_training(&kernel->trend, &embedding);
    const float *matrix = term == KM_METRIC_TERM ? kernel->theta.matrix : NULL;
    const km_layer *layer =
        matrix && cblas_sasum((int)(d * d), matrix, 1) > 0 ? km_add_layer(arena, &embedding, d, false) : NULL;
    for (size_t k = 0; layer && k < d * d; k++)
        layer->matrix[k] = (double)matrix[k] + (k % (d + 1) == 0);
    return embedding;
}

/* The codes as they are. */
static km_embedding list_codes(km_arena *arena, const km_knots *knots)
{
    km_embedding embedding = {.name = "codes"};
    for (const km_coded *coded = knots->coded; coded < knots->coded + knots->coded_count; coded++) {
        const double ends[] = {0, (double)coded->count};
        double *heights = km_add_warp(arena, &embedding, coded->feature, ends, 2);
        if (heights)
            memcpy(heights, ends, sizeof ends);
    }
    return embedding;
}

static void append_term(km_buffer *text, const km_learned_kernel *kernel, km_term term, double factor)
{
    static const char *const kernels[] = {KM_WARP_KERNEL, KM_METRIC_KERNEL};
    const double farthest = 20; /* at which two levels have nothing in common */
    double total = 0;
    km_append(text, "%s%.4g*embed(%s, %s)", term ? " + " : "", factor * expf(kernel->theta.amplitudes[term]),
              kernels[term], embedding_names[term]);
    for (size_t c = 0; c < kernel->knots.coded_count; c++) {
        const double distance = round(1e4 * fmin(km_code_distance(kernel, term, c), farthest)) / 1e4;
        km_append(text, "%s%.10g", c ? ", " : "*exp(embed(agreement([", distance);
        total += distance;
    }
    if (kernel->knots.coded_count)
        km_append(text, "]), codes) - %.10g)", total);
}

km_status km_metric_export(km_arena *arena, const km_learned_kernel *kernel, double factor, km_feature_layout *layout,
                           const char **source)
{
    KM_C_LOCALE;
    km_buffer text = {.arena = arena};
    layout->embedding_count = 0;
    layout->embeddings = km_alloc(arena, KM_EMBEDDED_TERMS + 3, sizeof *layout->embeddings);
    KM_TRY(km_arena_check(kernel->ctx, arena));
    for (km_term term = 0; term < KM_EMBEDDED_TERMS; term++) {
        layout->embeddings[layout->embedding_count++] = make_embedding(arena, kernel, term);
        append_term(&text, kernel, term, factor);
    }
    if (kernel->knots.coded_count)
        layout->embeddings[layout->embedding_count++] = list_codes(arena, &kernel->knots);
    if (kernel->gamma > 0)
        km_append(&text, " + %.4g*rbf(%.4g)", factor * expf(kernel->theta.amplitudes[KM_PLAIN_TERM]), kernel->gamma);
    km_export_trend(arena, &kernel->trend, factor, layout, &text);
    *source = text.text;
    return km_arena_check(kernel->ctx, arena);
}
