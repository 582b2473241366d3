#include "model/remote.h"

#include "model/power.h"

#include <cblas.h>
#include <math.h>

static const double negligible = 1e-3; /* the sum of |K(x,z)| over the stored points, relative to K(z,z) */

km_remoteness km_remoteness_start(const km_model *model, const km_gram *gram, bool *remote)
{
    const km_scorer *scorer = &model->members->scorer;
    const size_t terms = scorer->weights.starts[scorer->count];
    if (!remote || !terms || model->member_count > 1 || scorer->form || model->members->basis ||
        model->decoder.rule >= KM_RULE_INLIER || model->schema.precomputed)
        return (km_remoteness){0};
    return (km_remoteness){scorer, &model->decoder, gram,
                           fabs(scorer->weights.values[cblas_idamax((int)terms, scorer->weights.values, 1)]), remote};
}

void km_suspect_remote(void *argument, size_t j, const double *outputs)
{
    const km_remoteness *search = argument;
    if (!search->remote)
        return;
    const km_scorer *scorer = search->scorer;
    const double most = negligible * search->largest * km_gram_diagonal(search->gram, KM_RIGHT)[j];
    search->remote[j] = true;
    for (size_t o = 0; o < scorer->outputs && search->remote[j]; o++) {
        const double *affine = search->decoder->affine ? search->decoder->affine + 2 * o : (double[]){1, 0};
        const double output = km_to_power(km_link_power(search->decoder->link), outputs[o]);
        const bool floored = outputs[o] == km_least_value(search->decoder, o);
        search->remote[j] = floored || fabs((output - affine[1]) / affine[0] - scorer->bias[o]) < most;
    }
}

/* The suspects meet the stored points a few at a time, and most are cleared by the first. */
km_status km_confirm_remote(const km_remoteness *search)
{
    enum { STORED = 32, SUSPECTS = 1024 };
    KM_SCRATCH(scratch);
    const size_t count = search->remote ? km_gram_points(search->gram, KM_RIGHT)->count : 0;
    double *block = NULL, sums[SUSPECTS];
    uint32_t suspects[SUSPECTS];
    for (uint32_t next = 0; next < count;) {
        size_t left = 0;
        for (; next < count && left < SUSPECTS; next++) {
            sums[left] = 0;
            suspects[left] = next;
            left += search->remote[next];
        }
        block = block || !left ? block : km_alloc_raw(&scratch, STORED, SUSPECTS * sizeof *block);
        KM_TRY(km_arena_check(km_gram_context(search->gram), &scratch));
        for (size_t first = 0; first < search->scorer->count && left; first += STORED) {
            const size_t rows = km_min(STORED, search->scorer->count - first), width = left;
            KM_TRY(km_gram_block(search->gram, search->scorer->support + first, rows, suspects, width, block, width));
            left = 0;
            for (size_t j = 0; j < width; j++) {
                sums[left] = sums[j] + cblas_dasum((int)rows, block + j, (int)width);
                suspects[left] = suspects[j];
                search->remote[suspects[left]] =
                    sums[left] < negligible * km_gram_diagonal(search->gram, KM_RIGHT)[suspects[left]];
                left += search->remote[suspects[left]];
            }
        }
    }
    return KM_OK;
}
