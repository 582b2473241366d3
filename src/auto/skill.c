#include "auto/skill.h"

/* Where the held-out rows show no skill, the most accurate course is the commonest class, and any other score is luck.
 * The probabilities still rank the rows. But where rows have copies, a new one may be known. */
km_status km_judge_skill(km_search *search, km_choice *choice)
{
    KM_SCRATCH(scratch);
    const double overwhelming = 1e30;
    const km_problem *problem = search->problem;
    km_candidate *best = &search->best->candidate;
    km_decoder *decoder = &best->decoder;
    const km_score score = km_held_out_score(&scratch, &best->held_out, true);
    KM_TRY(km_arena_check(problem->task.ctx, &scratch));
    choice->skilful = km_shows_skill(&score);
    if (choice->skilful)
        return KM_OK;
    const bool abstains = decoder->affine && score.classes && !decoder->offsets &&
                          problem->scoring.metric == KM_ACCURACY && !km_given_method(problem->options) &&
                          !problem->options->search.threshold && !problem->examples->groups_are_copies;
    km_warn(problem->task.ctx,
            "on the %zu held-out rows the model is not clearly better than %s%s: the columns may say nothing of the "
            "target, or the rows be too few",
            score.scored, best->outputs ? "chance" : "the mean",
            abstains ? ", so it always gives the commonest class" : "");
    if (!abstains)
        return KM_OK;
    const uint32_t commonest = km_commonest_class(&score);
    decoder->offsets = km_alloc(search->arena, decoder->outputs, sizeof *decoder->offsets);
    KM_TRY(km_arena_check(problem->task.ctx, search->arena));
    decoder->offsets[score.classes == 2 ? 0 : commonest] =
        score.classes == 2 && !commonest ? -overwhelming : overwhelming;
    for (size_t j = 0; j < best->held_out.rows.count; j++)
        best->held_out.numbers[j * best->held_out.width + KM_HELD_CLASS] = commonest;
    return KM_OK;
}
