/* kmercer's work: a proof if the closure rules give one, and tests on given or sought points. */
#include "api/kernels/matrix_output.h"
#include "api/kernels/prepare.h"
#include "base/random.h"
#include "io/report.h"
#include "kernel/proof/prove.h"
#include "mercer/no_data.h"
#include "mercer/search.h"
#include "options/options.h"
#include "solve/eigen/dense.h"
#include "table/read/printed_matrix.h"

#include <kernmach/kernel.h>

#include <stdlib.h>
#include <string.h>

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const km_options *options;
    km_output *repaired;
    km_report *report;
    km_proof proof;
    /* The matrix comes from an operator, or else from a table. */
    const km_gram *gram;
    const km_node *kernel;
    const km_data *table;
    size_t count, first_column;
} mercer_run;

/* The witness's rows are places in `points` if that is given, and else in `origins`. */
static json_t *describe_witness(const km_verdict *verdict, const uint32_t *origins, const km_matrix *points)
{
    KM_REPORT(witness);
    const uint32_t *rows = verdict->symmetric ? verdict->witness.rows : verdict->pair;
    json_t *where = json_array();
    for (size_t a = 0; a < (verdict->symmetric ? verdict->witness.count : 2); a++)
        where = km_json_push(where, points ? km_json_numbers(km_matrix_row(points, rows[a]).values, points->columns)
                                           : km_json_count(origins[rows[a]] + 1));
    km_put(&witness, points ? "points" : "rows", where);
    if (verdict->symmetric) {
        km_put(&witness, "c", km_json_numbers(verdict->witness.c, verdict->witness.count));
        km_put(&witness, "value", km_json_number(verdict->witness.value));
    } else {
        km_put(&witness, "values", km_json_numbers(verdict->pair_values, 2));
    }
    return json_incref(witness.root);
}

static void describe_verdict(const mercer_run *run, const km_verdict *verdict, const uint32_t *origins,
                             const km_matrix *points)
{
    km_report *report = run->report;
    km_put(report, "verdict",
           json_string(km_verdict_failed(verdict) ? "failed"
                       : run->proof.proved        ? "proved"
                                                  : "passed"));
    km_put(report, "rows", km_json_count(verdict->count));
    km_put(report, "symmetric", json_boolean(verdict->symmetric));
    km_put(report, "min_eigenvalue", km_json_number(verdict->eigenvalues[0]));
    km_put(report, "max_eigenvalue", km_json_number(verdict->eigenvalues[verdict->count - 1]));
    km_put(report, "negative_eigenvalues", km_json_count(verdict->negative));
    km_put(report, "rank", km_json_count(verdict->rank));
    km_put(report, "tolerance", km_json_number(verdict->tolerance));
    km_put(report, "conditionally_positive_definite", json_boolean(verdict->conditional));
    if (km_verdict_failed(verdict))
        km_put(report, "witness", describe_witness(verdict, origins, points));
    km_put(report, "eigenvalues", km_json_numbers(verdict->eigenvalues, verdict->count));
}

static void describe_proof(const mercer_run *run, const char *text)
{
    const km_proof *proof = &run->proof;
    json_t *steps = json_array();
    for (size_t k = 0; k < proof->count; k++)
        steps = km_json_push(steps, json_string(proof->steps[k]));
    km_put(run->report, "kernel", json_string(text));
    km_put(run->report, proof->proved ? "proof" : "partial_proof", steps);
    if (!proof->proved)
        km_put(run->report, "obstacle", json_string(proof->obstacle));
}

/* Of a proof that was made for each dimension from `least` to `most`. */
static void describe_conditions(const mercer_run *run, size_t least, size_t most)
{
    const km_proof *proof = &run->proof;
    json_t *conditions = json_array();
    if (proof->needs.dimension)
        conditions =
            km_json_push(conditions, least == most ? json_sprintf("in %zu dimension%s", most, most == 1 ? "" : "s")
                                                   : json_sprintf("in %zu to %zu dimensions", least, most));
    if (proof->needs.domain)
        conditions = km_json_push(conditions, json_sprintf("within --domain %s", run->options->mercer.domain));
    if (proof->where_defined)
        conditions = km_json_push(conditions, json_string("on points where it is defined"));
    km_put(run->report, "conditions", conditions);
}

static km_status write_repair(const mercer_run *run, const km_candidate_matrix *matrix)
{
    const km_matrix_output out =
        km_matrix_output_for(run->ctx, run->options, run->repaired, matrix->count, matrix->count);
    KM_TRY(km_progress(run->ctx, "repair", 0));
    KM_TRY(km_repair_matrix(run->ctx, run->arena, matrix->values, matrix->count, run->options->fit.repair,
                            &(km_matrix){0}));
    KM_TRY(km_matrix_write_header(&out));
    return km_matrix_write_band(&out, 0, matrix->count, matrix->values);
}

static km_status test_rows(const mercer_run *run, uint32_t *rows, size_t count, bool *failed)
{
    KM_SCRATCH(scratch);
    km_candidate_matrix matrix;
    km_verdict verdict;
    qsort(rows, count, sizeof *rows, km_compare_indices);
    if (run->gram)
        KM_TRY(km_candidate_from_kernel(&scratch, run->gram, run->kernel, rows, count, &matrix));
    else
        KM_TRY(km_candidate_from_table(run->ctx, &scratch, run->table, run->first_column, rows, count, &matrix));
    KM_TRY(km_progress(run->ctx, "eigenvalues", 0));
    KM_TRY(km_test_matrix(&scratch, &matrix, &verdict));
    if (run->gram)
        for (size_t i = 0; i < count; i++)
            rows[i] = matrix.points->origins[rows[i]];
    describe_verdict(run, &verdict, rows, NULL);
    *failed = km_verdict_failed(&verdict);
    return run->options->fit.repair ? write_repair(run, &matrix) : KM_OK;
}

/* All the rows if three copies of their matrix fit the budget, and else samples that do. */
static km_status test_given(const mercer_run *run, bool *failed)
{
    enum { COPIES = 3, MOST_SAMPLES = 8, FEWEST_ROWS = 16 };
    const size_t affordable = km_max((size_t)sqrt((double)run->ctx->memory / (COPIES * sizeof(double))), FEWEST_ROWS);
    const size_t size = km_min(run->count, affordable),
                 samples = run->proof.proved ? 1 : km_min(run->count / size, MOST_SAMPLES);
    char needed[KM_NUMBER_SIZE];
    uint32_t *rows = km_iota(run->arena, run->count);
    KM_TRY(km_arena_check(run->ctx, run->arena));
    km_format_bytes(COPIES * sizeof(double) * (double)run->count * (double)run->count, needed);
    if (run->options->mercer.domain || run->options->mercer.dim != KM_UNSET)
        km_warn(run->ctx, "--dim and --domain are ignored: they steer the search when no data is given");
    if (run->options->fit.repair && !run->repaired)
        return km_fail(run->ctx, KM_EOPTION, "--repair needs -o FILE");
    if (size < run->count && run->options->fit.repair)
        return km_fail(run->ctx, KM_EMEMORY, "--repair needs the whole matrix, and so --memory %s", needed);
    if (size < run->count) {
        km_random random = km_random_start(run->options->fit.seed, 0);
        km_shuffle(&random, rows, run->count);
        km_warn(run->ctx, "only samples of %zu of the %zu rows are tested; all at once need --memory %s", size,
                run->count, needed);
    }
    for (size_t k = 0; k < samples && !*failed; k++)
        KM_TRY(test_rows(run, rows + k * size, size, failed));
    km_put(run->report, "sampled", json_boolean(size < run->count));
    return KM_OK;
}

static km_status read_space(km_context *ctx, const km_options *options, km_witness_space *space)
{
    KM_C_LOCALE;
    const bool given = options->mercer.dim != KM_UNSET;
    const char *domain = options->mercer.domain, *colon = domain;
    *space = (km_witness_space){given ? options->mercer.dim : 1, given ? options->mercer.dim : 8, -INFINITY, INFINITY,
                                options->fit.seed};
    if (!domain)
        return KM_OK;
    colon += strncmp(domain, "-inf", 4) ? 0 : 4;
    space->low = *colon == ':' ? -(double)INFINITY : km_scan_number(domain, &colon);
    space->high = *colon != ':'                            ? (double)NAN
                  : !colon[1] || !strcmp(colon + 1, "inf") ? (double)INFINITY
                                                           : km_parse_number(colon + 1);
    if (!(space->low <= space->high) || space->low == (double)INFINITY)
        return km_fail(ctx, KM_EOPTION, "--domain: \"%.60s\" is not LO:HI, with LO no more than HI", domain);
    return KM_OK;
}

static bool takes_objects(const km_node *node)
{
    return node->object != NULL;
}

/* Binds in the fewest dimensions that the kernel can take, up to a limit, and makes the search start there. */
static km_status bind_somewhere(const mercer_run *run, km_witness_space *space, km_expression *kernel)
{
    const size_t most = run->options->mercer.dim == KM_UNSET ? 64 : space->most_dimension;
    km_status status = KM_EOPTION;
    for (size_t dimension = space->least_dimension; dimension <= most && status == KM_EOPTION; dimension++) {
        status =
            km_bind_without_data(run->ctx, run->arena, km_given_kernel(&run->options->kernel), dimension, kernel, NULL);
        space->least_dimension = dimension;
    }
    space->most_dimension = km_max(space->most_dimension, space->least_dimension);
    if (status == KM_EOPTION && run->options->mercer.dim == KM_UNSET)
        return km_bind_without_data(run->ctx, run->arena, km_given_kernel(&run->options->kernel), 8, kernel,
                                    NULL); /* a plainer error */
    return status;
}

/* Whether x or z stands alone as a number. Such a formula is of one feature, unless --dim says otherwise. */
static bool has_scalar_point(const km_node *node)
{
    node = node->typed ? node->typed : node;
    bool found = (node->kind == KM_NODE_X || node->kind == KM_NODE_Z) && !node->count && node->feature != KM_NONE;
    if (node->kind == KM_NODE_ON)
        return false;
    for (size_t k = 0; k < node->count; k++)
        found |= has_scalar_point(node->children[k]);
    return found;
}

static bool counts_features(const km_node *node)
{
    return node->kind == KM_NODE_WORD && !strcmp(node->text, "features");
}

/* Says of each step that it is for one dimension only, and adds the conclusion for all. */
static void label_steps(mercer_run *run, const km_witness_space *space, const char *text)
{
    km_proof *proof = &run->proof;
    const size_t least = space->least_dimension;
    if (!KM_RESERVE(run->arena, proof->steps, proof->count + 1))
        return;
    for (size_t k = 0; k <= proof->count; k++) {
        km_buffer line = {.arena = run->arena};
        if (k < proof->count)
            km_append(&line, "in %zu dimension%s, %s", least, least == 1 ? "" : "s", proof->steps[k]);
        else
            km_append(&line, "%s is a kernel: every other dimension up to %zu has such a proof", text,
                      space->most_dimension);
        proof->steps[k] = line.text;
    }
    proof->count++;
}

/* Defaults such as gamma follow the dimension, so the proof must hold in each that the search would try. The run gets
 * the first one's proof, with the conditions of all, or else the first that fails. *text is the formula proved: as it
 * was typed, wherever filling it in for one dimension would make it another. */
static km_status prove_in_each_dimension(mercer_run *run, km_witness_space *space, const char **text)
{
    const char *source = km_given_kernel(&run->options->kernel);
    const km_premises given = {true, run->options->mercer.domain != NULL, space->low, space->high};
    km_proof *proof = &run->proof;
    km_expression kernel;
    size_t last = space->least_dimension;
    bool varies = false;
    for (size_t dimension = space->least_dimension; dimension <= space->most_dimension; dimension++) {
        km_proof latest;
        const km_status status = km_bind_without_data(run->ctx, run->arena, source, dimension, &kernel, NULL);
        if (status == KM_EOPTION) /* as a list of widths does, it has fixed the dimension */
            break;
        KM_TRY(status);
        KM_TRY(km_prove(run->ctx, run->arena, &kernel, given, &latest));
        const char *filled = km_node_print(run->arena, kernel.root);
        KM_TRY(km_arena_check(run->ctx, run->arena));
        if (dimension == space->least_dimension || !latest.proved) {
            *proof = latest;
            *text = filled;
        }
        if (!latest.proved)
            return KM_OK;
        last = dimension;
        varies |= strcmp(filled, *text) != 0;
        proof->needs.dimension |= latest.needs.dimension || (latest.by_theorems && varies);
        proof->needs.domain |= latest.needs.domain;
        proof->where_defined |= latest.where_defined;
    }
    space->most_dimension = last;
    KM_TRY(km_expression_parse(run->ctx, run->arena, source, &kernel));
    const bool counts = km_node_any(kernel.root, counts_features);
    proof->needs.dimension |= counts;
    if (counts || (proof->needs.dimension && varies))
        *text = km_node_print(run->arena, kernel.root);
    KM_TRY(km_arena_check(run->ctx, run->arena));
    if (proof->needs.dimension && space->least_dimension < last)
        label_steps(run, space, *text);
    return km_arena_check(run->ctx, run->arena);
}

static km_status describe_findings(mercer_run *run, km_findings *findings)
{
    km_expression kernel;
    km_feature_layout layout;
    if (findings->undefined)
        km_warn(run->ctx,
                "the kernel is NaN or overflows on %zu of the %zu sets of points tried (--domain narrows them)",
                findings->undefined, findings->sets);
    /* The text, and the proof so far, are those of the dimension that is reported. */
    km_proof reported;
    KM_TRY(km_bind_without_data(run->ctx, run->arena, km_given_kernel(&run->options->kernel), findings->points.columns,
                                &kernel, &layout));
    KM_TRY(km_prove(run->ctx, run->arena, &kernel, run->proof.needs, &reported));
    if (!reported.proved)
        run->proof = reported;
    describe_proof(run, km_node_print(run->arena, kernel.root));
    findings->verdict.conditional = findings->conditional;
    describe_verdict(run, &findings->verdict, NULL, &findings->points);
    json_t *names = json_array();
    for (size_t c = 0; c < findings->points.columns; c++)
        names = km_json_push(names, json_string(layout.fields[c].name));
    km_put(run->report, "columns", names);
    km_put(run->report, "dimension", km_json_count(findings->points.columns));
    km_put(run->report, "sets", km_json_count(findings->sets - findings->undefined));
    return KM_OK;
}

static km_status judge_without_data(mercer_run *run)
{
    const char *source = km_given_kernel(&run->options->kernel);
    km_witness_space space;
    km_expression kernel;
    km_findings findings;
    const km_proof *proof = &run->proof;
    const char *text = NULL;
    if (!source || run->options->fit.repair)
        return km_fail(run->ctx, KM_EOPTION, source ? "--repair needs DATA or --matrix" : "give --kernel or --matrix");
    KM_TRY(read_space(run->ctx, run->options, &space));
    KM_TRY(bind_somewhere(run, &space, &kernel));
    if (has_scalar_point(kernel.root))
        space.most_dimension = space.least_dimension;
    KM_TRY(prove_in_each_dimension(run, &space, &text));
    const bool of_objects = km_node_any(kernel.root, takes_objects);
    if (!proof->proved && of_objects)
        return km_fail(run->ctx, KM_EOPTION,
                       "give DATA to test this kernel on strings or graphs; it has no proof, since %s",
                       proof->obstacle);
    /* A proof for points where the formula is defined is empty unless there are some, and the search fails if not. */
    space.proved = proof->proved;
    if (!proof->proved || (proof->where_defined && !of_objects))
        KM_TRY(km_search_witness(run->ctx, run->arena, source, &space, &findings));
    if (!proof->proved)
        return describe_findings(run, &findings);
    describe_proof(run, text);
    describe_conditions(run, space.least_dimension, space.most_dimension);
    return KM_OK;
}

km_status km_mercer_kernel(km_context *ctx, const km_data *data, const km_options *options, km_output *repaired,
                           km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    km_prepared prepared;
    mercer_run run = {ctx, &scratch, options, repaired, &built};
    *report = NULL;
    km_put(&built, "verdict", json_string("proved")); /* unless a test replaces it */
    if (!data) {
        KM_TRY(judge_without_data(&run));
        return km_report_hand_over(ctx, &built, report);
    }
    KM_TRY(km_prepare(ctx, &scratch, data, options, (km_needs){0}, &prepared));
    KM_TRY(km_gram_create(ctx, &scratch, &prepared.kernel.program, &prepared.table.points, KM_DOUBLE, &run.gram));
    run.kernel = prepared.kernel.expression.root;
    run.count = prepared.table.points.count;
    bool failed = false;
    const size_t features = km_counted_features(&prepared.table.schema);
    KM_TRY(km_prove(ctx, &scratch, &prepared.kernel.expression, (km_premises){.dimension = true}, &run.proof));
    KM_TRY(test_given(&run, &failed));
    if (failed && run.proof.proved)
        run.proof = (km_proof){.obstacle = "it is a kernel in exact arithmetic, but not once its numbers are rounded"};
    describe_proof(&run, prepared.kernel.text);
    if (run.proof.proved)
        describe_conditions(&run, features, features);
    return km_report_hand_over(ctx, &built, report);
}

km_status km_mercer_matrix(km_context *ctx, const km_data *table, const km_options *options, km_output *repaired,
                           km_report **report)
{
    KM_SCRATCH(scratch);
    KM_REPORT(built);
    const km_heading *heading = &table->heading;
    const bool row_names = table->rows && heading->named && heading->columns == table->rows + 1 &&
                           (!*heading->names[0] || isnan(km_data_number(table, 0, 0)));
    const mercer_run run = {ctx, &scratch, options, repaired, &built, .table = table, table->rows, row_names};
    *report = NULL;
    if (!table->rows)
        return km_fail(ctx, KM_EDATA, "%s has no rows", heading->source);
    if (heading->sparse)
        return km_fail(ctx, KM_EDATA, "%s is in libsvm's format; give it as DATA, with --kernel precomputed",
                       heading->source);
    if (heading->columns - row_names != table->rows)
        return km_fail(ctx, KM_EDATA, "%s: the matrix must be square, but has %zu rows and %zu columns",
                       heading->source, table->rows, heading->columns);
    bool failed = false;
    KM_TRY(test_given(&run, &failed));
    return km_report_hand_over(ctx, &built, report);
}
