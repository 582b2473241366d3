/* The networks learn in step, by Adam with weight decay and dropout. What is kept of each is a running mean of its
 * parameters, from the round at which the loss on all their folds together was least. One choice for all the folds
 * hardly flatters any. */
#include "auto/network/bag.h"

#include "auto/network/network.h"
#include "base/parallel.h"
#include "base/text.h"
#include "model/feature_weights.h"

#include <cblas.h>
#include <string.h>

typedef struct {
    km_arena arena;
    km_network network;
    km_network_vector rates, average, best;
    km_adam adam;
    km_selection training, held_out;
    size_t drawn; /* of the training rows, since they were shuffled */
    double loss;
} trainee;

typedef struct {
    const km_task *task;
    const km_examples *examples;
    const km_folds *folds;
    const km_knots *knots;
    size_t first, count; /* among the member's networks */
    trainee *trainees;
    size_t width, batch, steps_in_round, most_rounds;
    float rate;
} bag;

static void fill(float *values, size_t count, double value)
{
    for (size_t k = 0; k < count; k++)
        values[k] = (float)value;
}

/* Gains move quickly, and so choose among the inputs. The bends of an input move together, so the more there are, the
 * slower each. */
static void set_rates(const trainee *own)
{
    const double gain_rate = 8, bend_rate = 4;
    const km_knots *knots = own->network.knots;
    fill(own->rates.all, own->rates.count, 1);
    fill(own->rates.gains, knots->count + own->network.mean_count, gain_rate);
    for (size_t k = 0; k < knots->count; k++) {
        const size_t m = km_knot_count(knots, k);
        fill(own->rates.bends + knots->starts[k] * KM_MOST_CHANNELS, m * KM_MOST_CHANNELS,
             m > 2 ? bend_rate / sqrt((double)m) : 0);
    }
}

static km_status start_trainee(void *argument, size_t k, size_t last, size_t worker)
{
    const bag *all = argument;
    enum { FIRST_STREAM = 1 << 20 };
    const size_t fold = (all->first + k) % all->folds->dealt;
    trainee *own = &all->trainees[k];
    km_context *ctx = all->task->ctx;
    (void)last;
    (void)worker;
    own->training = km_training_rows(&own->arena, all->folds, fold);
    own->held_out = km_held_out_rows(all->folds, fold);
    own->drawn = own->training.count;
    KM_TRY(km_arena_check(ctx, &own->arena));
    KM_TRY(km_network_start(ctx, &own->arena, all->examples, &all->knots[fold], own->training, all->width,
                            km_min(all->batch, own->training.count),
                            km_random_start(all->task->parameters->seed, FIRST_STREAM + all->first + k),
                            &own->network));
    own->rates = km_network_vector_for(&own->arena, &own->network);
    own->average = km_network_vector_for(&own->arena, &own->network);
    own->best = km_network_vector_for(&own->arena, &own->network);
    own->adam = km_adam_for(&own->arena, own->rates.count);
    KM_TRY(km_arena_check(ctx, &own->arena));
    set_rates(own);
    return KM_OK;
}

/* The mean reaches back over a share of the steps so far. */
static void decay_and_average(const trainee *own, float decay)
{
    const float reach = 0.15F, newest = 1 / (1 + reach * (float)(own->adam.steps - 1));
    const float tiny = 1e-20F; /* keeps an idle weight from turning subnormal */
    const size_t decaying = (size_t)(own->network.theta.biases[KM_HIDDEN_LAYERS] - own->network.theta.all);
    float *theta = own->network.theta.all, *average = own->average.all;
#pragma omp simd
    for (size_t k = 0; k < decaying; k++)
        theta[k] += tiny - decay * theta[k];
#pragma omp simd
    for (size_t k = 0; k < own->average.count; k++)
        average[k] += newest * (theta[k] - average[k]);
}

static km_status run_round(void *argument, size_t k, size_t last, size_t worker)
{
    const float decay = 0.3F;
    const bag *all = argument;
    trainee *own = &all->trainees[k];
    km_network *network = &own->network;
    (void)last;
    (void)worker;
    for (size_t step = 0; step < all->steps_in_round; step++, own->drawn += network->batch) {
        if (own->drawn + network->batch > own->training.count) {
            km_shuffle(&network->random, own->training.rows, own->training.count);
            own->drawn = 0;
        }
        km_network_gradient(network, own->training.rows + own->drawn);
        km_adam_step(&own->adam, all->rate, own->rates.all, network->gradient.all, network->theta.all);
        decay_and_average(own, all->rate * decay);
    }
    own->loss = km_network_predict(network, &own->average, own->held_out, NULL);
    return KM_OK;
}

/* It goes on until the loss has not fallen for a while, which is longer the longer it fell. */
static km_status learn(bag *all)
{
    enum { PATIENCE = 4 };
    const km_task *task = all->task;
    double least = INFINITY;
    for (size_t round = 0, best = 0; round < all->most_rounds && round <= best + PATIENCE + best / 3; round++) {
        double loss = 0;
        KM_TRY(km_parallel(task->ctx, all->count, 1, run_round, all));
        for (size_t k = 0; k < all->count; k++)
            loss += all->trainees[k].loss;
        if (!round || loss < least) {
            least = loss;
            best = round;
            for (trainee *own = all->trainees; own < all->trainees + all->count; own++)
                memcpy(own->best.all, own->average.all, own->best.count * sizeof(float));
        }
        KM_TRY(km_progress(task->ctx, "learning features", (double)round / (double)all->most_rounds));
        if (km_budget_expired(task->budget, task->ranks))
            break;
    }
    return KM_OK;
}

/* Makes room for the new networks, and scales the earlier ones' part in the mean. */
static void widen(km_arena *arena, const bag *all, km_member *member)
{
    const km_member before = *member;
    const size_t outputs = all->trainees->network.goal.width, total = all->first + all->count;
    const double share = (double)all->first / (double)total;
    member->embeddings = km_alloc(arena, member->embedding_count = total, sizeof(km_embedding));
    member->scorer = km_feature_scorer(arena, total * outputs, outputs);
    if (arena->failed || !all->first)
        return;
    memcpy(member->embeddings, before.embeddings, all->first * sizeof(km_embedding));
    cblas_daxpy((int)(before.scorer.feature_count * outputs), share, before.scorer.feature_weights, 1,
                member->scorer.feature_weights, 1);
    cblas_daxpy((int)outputs, share, before.scorer.bias, 1, member->scorer.bias, 1);
}

static void export(km_arena *arena, const bag *all, km_member *member)
{
    const size_t outputs = all->trainees->network.goal.width, total = all->first + all->count;
    km_buffer kernel = {.arena = arena};
    widen(arena, all, member);
    for (size_t k = 0; k < total; k++)
        km_append(&kernel, "%sembed(linear, network%zu)", k ? " + " : "", k + 1);
    member->kernel = kernel.text;
    for (size_t k = all->first; k < total && !arena->failed; k++) {
        const trainee *own = &all->trainees[k - all->first];
        const km_goal *goal = &own->network.goal;
        double *weights = member->scorer.feature_weights + k * outputs * outputs;
        member->embeddings[k] = km_network_export(arena, &own->network, &own->best);
        member->embeddings[k].name = km_print(arena, "network%zu", k + 1);
        for (size_t o = 0; o < outputs; o++) {
            weights[o * outputs + o] = goal->deviations[o] / (double)total;
            member->scorer.bias[o] += km_to_model_units(goal, o, own->best.biases[KM_HIDDEN_LAYERS][o]) / (double)total;
        }
    }
}

/* More rows can teach a wider network, in larger batches and smaller steps, and need fewer passes. */
static void plan(bag *all, double effort)
{
    const double n = (double)all->task->count, most_rows = 300 * effort * pow(n, 0.8);
    all->width = n < 3000 ? 64 : n < 50000 ? 128 : 192;
    all->batch = n < 3000 ? 64 : n < 20000 ? 128 : 256;
    all->steps_in_round = km_max((size_t)(fmin(n / 2, 20 * pow(n, 0.6)) / (double)all->batch), 10);
    all->most_rounds = (size_t)ceil(most_rows / (double)(all->batch * all->steps_in_round));
    all->rate = (float)(0.005 * fmin(cbrt(4000 / n), 1));
}

km_status km_add_networks(km_arena *arena, const km_task *task, const km_examples *examples, const km_folds *folds,
                          const km_knots *knots, size_t count, double effort, double *held_out, km_member *member)
{
    KM_SCRATCH(scratch);
    bag all = {
        task, examples, folds, knots, member->embedding_count, count, km_alloc(&scratch, count, sizeof(trainee))};
    for (size_t k = 0; k < count && all.trainees; k++)
        km_arena_nest(&scratch, &all.trainees[k].arena);
    KM_TRY(km_arena_check(task->ctx, &scratch));
    plan(&all, effort);
    KM_TRY(km_parallel(task->ctx, count, 1, start_trainee, &all));
    KM_TRY(learn(&all));
    for (size_t fold = 0; held_out && fold < folds->count; fold++) {
        trainee *own = &all.trainees[fold];
        km_network_predict(&own->network, &own->best, own->held_out,
                           held_out + folds->starts[fold] * own->network.goal.width);
    }
    export(arena, &all, member);
    return km_arena_check(task->ctx, arena);
}
