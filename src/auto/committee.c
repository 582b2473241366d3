/* No one kernel suits all tables. So several members predict the folds, and the model is their weighted mean. */
#include "auto/committee.h"

#include "auto/auto.h"
#include "auto/blend.h"
#include "auto/edges.h"
#include "auto/power.h"
#include "fit/cells.h"
#include "fit/response.h"

#include <cblas.h>

const char *const km_seat_names[KM_SEATS] = {"learned", "round", "additive", "network"};

/* A forecast has only kernels, which alone follow a trend. On many rows the learned kernel no longer overfits, so the
 * round one adds nothing. */
static void take_seats(km_committee *all)
{
    enum { FEWEST_ROWS = 30, MOST_ROUND_ROWS = 5000, MOST_ADDITIVE_OUTPUTS = 16 };
    const km_task *task = &all->problem->task;
    const bool alone = !km_wants_committee(all->problem),
               on_features = !alone && !all->search->folds.forward && task->count >= FEWEST_ROWS;
    all->sits[KM_SEAT_LEARNED] = true;
    all->sits[KM_SEAT_ROUND] = !alone && task->count <= MOST_ROUND_ROWS;
    all->sits[KM_SEAT_ADDITIVE] =
        km_has_directions(task->schema) || (on_features && km_response_width(task->targets) <= MOST_ADDITIVE_OUTPUTS);
    all->sits[KM_SEAT_NETWORK] = on_features;
}

/* 1, or more if --max-time is far longer than the usual fit would take. */
static double choose_effort(const km_task *task)
{
    const double usual_work = 2e11 + (double)task->count * (1e8 + 1e6 * (double)task->schema->features), most = 4;
    if (isnan(task->budget.deadline))
        return 1;
    return fmin(fmax(sqrt(km_budget_operations(task->budget, task->ctx) / usual_work), 1), most);
}

/* More rows can place more bends. */
static size_t count_pieces(size_t rows)
{
    enum { FEWEST_PIECES = 16 };
    return km_min(km_max((size_t)sqrt((double)rows) / 2, FEWEST_PIECES), KM_MOST_PIECES);
}

/* For each fold that was dealt, and then for all the rows. They differ only if features are screened. */
static km_status place_knots(const km_committee *all, const km_examples *examples, size_t pieces,
                             const km_knots **placed)
{
    KM_SCRATCH(scratch);
    const km_task *task = &all->problem->task;
    const km_folds *folds = &all->search->folds;
    km_arena *arena = all->search->arena;
    km_knots *knots = km_alloc(arena, folds->dealt + 1, sizeof *knots);
    KM_TRY(km_arena_check(task->ctx, arena));
    KM_TRY(km_place_knots(task->ctx, arena, examples, km_task_rows(task), pieces, &knots[folds->dealt]));
    for (size_t fold = 0; fold < folds->dealt; fold++) {
        knots[fold] = knots[folds->dealt];
        if (!knots[fold].screened)
            continue;
        const km_selection rows = km_training_rows(&scratch, folds, fold);
        KM_TRY(km_arena_check(task->ctx, &scratch));
        KM_TRY(km_place_knots(task->ctx, arena, examples, rows, pieces, &knots[fold]));
    }
    *placed = knots;
    return KM_OK;
}

/* After Ctrl-C the model is made of what there is. */
static km_status unless_stopped(km_committee *all, km_status (*work)(km_committee *))
{
    const km_status status = all->stopped ? KM_OK : work(all);
    all->stopped |= status == KM_ECANCELLED;
    return status == KM_ECANCELLED ? KM_OK : status;
}

static bool has_ridge_classifiers(const km_committee *all)
{
    return km_are_discrete(all->problem->task.targets) && all->problem->start.method->ridge;
}

/* Whether the networks, which can join columns, do little better than the additive member. */
static bool is_mostly_additive(const km_committee *all)
{
    const double little = 0.15; /* of the log loss, or of the squared error */
    const km_trial *additive = all->trials[KM_SEAT_ADDITIVE], *network = all->trials[KM_SEAT_NETWORK];
    return additive && network && !all->problem->task.targets->multilabel && !has_ridge_classifiers(all) &&
           additive->loss < (1 + little) * network->loss;
}

/* A cell would learn the main effects afresh from its few rows, so where those are most of the story, cells fit only
 * what the additive member leaves. */
static km_status enter_kernels(km_committee *all)
{
    enum { PIECES = 32 };
    const km_task *task = &all->problem->task;
    const km_knots *knots = NULL;
    KM_TRY(place_knots(all, all->free_examples, PIECES, &knots));
    KM_TRY(km_learn_in_folds(all->search, all->free_examples, knots, all->effort, &all->stopped,
                             &all->kernels[KM_SEAT_ROUND], &all->kernels[KM_SEAT_LEARNED]));
    all->kernels[KM_SEAT_LEARNED].offsets = all->kernels[KM_SEAT_ROUND].offsets =
        (const double **)all->directed_outputs;
    if (km_count_cells(all->problem->start.method, task) > 1 && is_mostly_additive(all))
        all->kernels[KM_SEAT_LEARNED].offsets = (const double **)all->additive_outputs;
    for (km_seat s = KM_SEAT_LEARNED; s <= KM_SEAT_ROUND; s++) {
        const bool late = km_budget_expired(km_budget_share(task->budget, KM_SHARE_FOR_RIVALS), task->ranks);
        all->kernels[s].name = km_seat_names[s];
        if (all->sits[s] && (s == KM_SEAT_LEARNED || !late))
            KM_TRY(km_try_kernel_member(all->search, s == KM_SEAT_LEARNED, &all->kernels[s]));
        all->trials[s] = all->kernels[s].trial;
    }
    return km_require_best(all->search);
}

/* What puts a member's outputs on the scale of the others'. Ridge regression's are from -1 to 1, and not log-odds. */
static double gain_of(const km_committee *all, km_seat s)
{
    return s <= KM_SEAT_ROUND && has_ridge_classifiers(all) ? all->trials[s]->candidate.decoder.affine[0] : 1;
}

/* The search's best becomes the blend. */
static km_status weigh_members(km_committee *all)
{
    KM_SCRATCH(scratch);
    km_search *search = all->search;
    const km_task *task = &all->problem->task;
    const size_t size = search->folds.scored.count * km_response_width(task->targets);
    const double *outputs[KM_SEATS];
    double weights[KM_SEATS], *blended = km_alloc_raw(&scratch, size, sizeof *blended);
    km_seat seats[KM_SEATS];
    size_t count = 0;
    for (km_seat s = 0; s < KM_SEATS; s++)
        if (all->trials[s])
            seats[count++] = s;
    if (count == 1) {
        search->best = all->trials[seats[0]];
        all->weights[seats[0]] = 1;
        return KM_OK;
    }
    for (size_t m = 0; m < count; m++) {
        double *scaled = km_clone(&scratch, km_trial_outputs(all->trials[seats[m]]), size, sizeof *scaled);
        KM_TRY(km_arena_check(task->ctx, &scratch));
        cblas_dscal((int)size, gain_of(all, seats[m]), scaled, 1);
        outputs[m] = scaled;
    }
    KM_TRY(km_blend(task->ctx, task->targets, &search->folds, outputs, count, weights, blended));
    double total = 0;
    for (size_t m = 0; m < count; m++)
        total += weights[m] *= gain_of(all, seats[m]);
    for (size_t m = 0; m < count; m++)
        all->weights[seats[m]] = weights[m] / total;
    cblas_dscal((int)size, 1 / total, blended, 1);
    km_recipe recipe = all->problem->start;
    recipe.name = "all";
    return km_propose_outputs(search, recipe, blended, &search->best);
}

static km_status judge_skill(const km_search *search, km_choice *choice)
{
    KM_SCRATCH(scratch);
    km_context *ctx = search->problem->task.ctx;
    const km_candidate *best = &search->best->candidate;
    const km_score score = km_held_out_score(&scratch, &best->held_out, true);
    KM_TRY(km_arena_check(ctx, &scratch));
    choice->skilful = km_shows_skill(&score);
    if (!choice->skilful)
        km_warn(ctx,
                "on the %zu held-out rows the model is not clearly better than %s: the columns may say nothing of the "
                "target, or the rows be too few",
                score.scored, km_are_discrete(search->problem->task.targets) ? "chance" : "the mean");
    return KM_OK;
}

/* The examples without the text that has no term. */
static const km_examples *drop_idle_text(km_arena *arena, const km_examples *all, const km_text_terms *text)
{
    km_examples *kept = km_clone(arena, all, 1, sizeof *kept);
    km_schema *schema = km_clone(arena, all->schema, 1, sizeof *schema);
    km_column *columns = km_clone(arena, all->schema->columns, all->schema->column_count, sizeof *columns);
    if (arena->failed)
        return NULL;
    for (size_t c = 0; c < schema->column_count; c++)
        if (columns[c].role == KM_ROLE_STRING && !(text && text->terms[columns[c].position].source))
            columns[c] = (km_column){.name = columns[c].name, .role = KM_ROLE_IGNORED};
    schema->columns = columns;
    km_schema_lay_out(schema);
    kept->schema = schema;
    kept->points = km_keep_objects(arena, all, schema);
    return kept;
}

/* A member's held-out outputs include its offsets, so whatever gave those takes its weight as well. */
static double pass_weights_to_offsets(km_committee *all)
{
    const double **offsets = all->kernels[KM_SEAT_LEARNED].offsets;
    const bool on_additive = offsets && offsets == (const double **)all->additive_outputs;
    if (on_additive)
        all->weights[KM_SEAT_ADDITIVE] += all->weights[KM_SEAT_LEARNED];
    return all->weights[KM_SEAT_ROUND] + all->weights[KM_SEAT_NETWORK] +
           (on_additive ? 0 : all->weights[KM_SEAT_LEARNED]);
}

/* It comes after those that were weighed. */
static void append_member(const km_committee *all, const km_member *member, double weight, km_choice *choice)
{
    km_arena *arena = all->search->arena;
    km_recipe recipe = all->problem->start;
    recipe.finished = km_clone(arena, member, 1, sizeof *member);
    if (member->scorer.feature_count && weight > 0 && KM_RESERVE(arena, choice->members, choice->count + 1))
        choice->members[choice->count++] = (km_chosen_member){recipe, weight};
}

static km_status choose_members(km_committee *all, km_choice *choice)
{
    km_search *search = all->search;
    const km_task *task = &all->problem->task;
    const double directed_weight = pass_weights_to_offsets(all);
    choice->examples = all->problem->examples;
    if (choice->examples->schema->objects)
        choice->examples =
            drop_idle_text(search->arena, choice->examples,
                           all->weights[KM_SEAT_LEARNED] > 0 ? &all->kernels[KM_SEAT_LEARNED].text : NULL);
    KM_TRY(km_arena_check(task->ctx, search->arena));
    for (km_seat s = 0; s < KM_SEATS; s++) {
        km_recipe recipe = all->problem->start;
        if (all->weights[s] == 0)
            continue;
        if (s <= KM_SEAT_ROUND) {
            km_kernel_member *member = &all->kernels[s];
            KM_TRY(km_pool_kernels(search, all->free_examples, member));
            if (s == KM_SEAT_LEARNED)
                KM_TRY(km_learn_further(task, km_task_rows(task), all->effort, &all->stopped, member->kernels));
            KM_TRY(km_member_recipe(search->arena, all->problem, choice->examples, member, member->kernels,
                                    search->folds.count, &recipe));
        } else {
            recipe.finished = km_clone(search->arena, &all->finished[s], 1, sizeof(km_member));
        }
        km_choose_member(search->arena, recipe, all->weights[s], choice);
    }
    append_member(all, &all->directed, directed_weight, choice);
    return km_arena_check(task->ctx, search->arena);
}

static km_status carry_trends_on(km_committee *all, km_choice *choice)
{
    const km_problem *problem = all->problem;
    km_arena *arena = all->search->arena;
    km_edges *edges = km_alloc(arena, 1, sizeof *edges);
    KM_TRY(km_arena_check(problem->task.ctx, arena));
    KM_TRY(km_study_edges(arena, &problem->task, problem->examples, km_link_power(problem->link), edges));
    choice->edges = edges;
    choice->follows_trends = km_wants_committee(problem);
    if (choice->follows_trends) {
        const km_member trend = km_trend_member(arena, problem->examples, edges);
        append_member(all, &trend, 1, choice);
    }
    return km_arena_check(problem->task.ctx, arena);
}

static km_status choose_power(km_committee *all)
{
    KM_TRY(km_choose_power(all->search, all->fine_knots));
    all->problem = all->search->problem;
    return KM_OK;
}

/* Where every column has a direction, the other members have nothing to learn from. */
static km_status find_free_examples(km_committee *all)
{
    const km_folds *folds = &all->search->folds;
    all->free_examples = all->problem->examples;
    all->free_knots = all->fine_knots;
    if (!all->directed_outputs)
        return KM_OK;
    all->free_examples =
        km_free_examples(all->search->arena, all->problem->examples, all->directed_outputs[folds->count]);
    KM_TRY(km_arena_check(all->problem->task.ctx, all->search->arena));
    KM_TRY(place_knots(all, all->free_examples, count_pieces(all->problem->task.count), &all->free_knots));
    if (!km_knots_vary(&all->free_knots[folds->dealt]))
        all->sits[KM_SEAT_LEARNED] = all->sits[KM_SEAT_NETWORK] = false;
    return KM_OK;
}

/* All up to the weights. A constraint must not be lost to Ctrl-C. */
static km_status hold_trials(km_committee *all)
{
    if (km_has_directions(all->problem->task.schema))
        KM_TRY(km_enter_additive(all));
    else if (all->sits[KM_SEAT_ADDITIVE])
        KM_TRY(unless_stopped(all, km_enter_additive));
    KM_TRY(find_free_examples(all));
    if (all->sits[KM_SEAT_NETWORK])
        KM_TRY(unless_stopped(all, km_enter_networks));
    if (all->sits[KM_SEAT_LEARNED])
        KM_TRY(enter_kernels(all));
    return weigh_members(all);
}

static bool has_spare_time(const km_committee *all)
{
    const km_task *task = &all->problem->task;
    return !km_budget_expired(km_budget_share(task->budget, KM_SHARE_FOR_NETWORKS), task->ranks);
}

/* The same folds and members, with no directions. */
static km_status price_constraints(km_committee *all)
{
    KM_MUTE(all->problem->task.ctx);
    km_arena *arena = all->search->arena;
    km_search *search = km_alloc(arena, 1, sizeof *search);
    km_committee rival = {search, km_unconstrained(arena, all->problem), all->effort, .fine_knots = all->fine_knots};
    KM_TRY(km_arena_check(all->problem->task.ctx, arena));
    km_search_start(arena, rival.problem, &all->search->folds, search);
    search->calibrates = search->keeps_all = true;
    take_seats(&rival);
    KM_TRY(hold_trials(&rival));
    all->stopped |= rival.stopped;
    all->unconstrained = rival.stopped ? NULL : search->best;
    return KM_OK;
}

/* Together they may raise the held-out loss by 0.3%. */
static km_status shrink_kernels(km_committee *all)
{
    const double allowance = 0.003, total = all->weights[KM_SEAT_LEARNED] + all->weights[KM_SEAT_ROUND];
    for (km_seat s = KM_SEAT_LEARNED; s <= KM_SEAT_ROUND; s++)
        if (all->weights[s] > 0)
            KM_TRY(km_shrink_member(all, s, allowance * all->weights[s] / total));
    return KM_OK;
}

km_status km_learn_kernel(km_search *search, km_choice *choice)
{
    const km_examples *examples = search->problem->examples;
    const km_task *task = &search->problem->task;
    km_committee all = {search, search->problem, choose_effort(task), .error_ratio = 1};
    search->calibrates = search->keeps_all = true;
    search->validation.scoring.details = search->problem->scoring.details;
    take_seats(&all);
    KM_TRY(place_knots(&all, examples, count_pieces(task->count), &all.fine_knots));
    if (!km_knots_vary(&all.fine_knots[search->folds.dealt]))
        return km_fail(task->ctx, KM_EDATA, "%s: every feature is constant, so there is nothing to learn from",
                       examples->source);
    if (all.sits[KM_SEAT_NETWORK])
        KM_TRY(unless_stopped(&all, choose_power));
    KM_TRY(hold_trials(&all));
    KM_TRY(judge_skill(search, choice));
    if (km_has_directions(task->schema) && has_spare_time(&all))
        KM_TRY(unless_stopped(&all, price_constraints));
    KM_TRY(unless_stopped(&all, km_reinforce_networks));
    if (km_wants_committee(all.problem) && !search->folds.forward && has_spare_time(&all))
        KM_TRY(unless_stopped(&all, shrink_kernels));
    if (has_spare_time(&all))
        KM_TRY(unless_stopped(&all, km_rehearse));
    KM_TRY(choose_members(&all, choice));
    KM_TRY(carry_trends_on(&all, choice));
    if (all.stopped)
        km_warn(task->ctx, "learning the kernel was interrupted; it is used as it stood");
    choice->validated = search->best;
    choice->unconstrained = all.unconstrained;
    choice->error_ratio = all.error_ratio;
    choice->learned = all.kernels[KM_SEAT_LEARNED].kernels;
    return KM_OK;
}
