#include "model/formats/libsvm.h"

#include "io/lines.h"
#include "kernel/named.h"
#include "model/formats/label_order.h"
#include "points/folds.h"

#include <math.h>
#include <string.h>

const char *const km_libsvm_types[] = {"c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"};
const char *const km_libsvm_methods[] = {"svc", "nu-svc", "one-class", "svr", "nu-svr"};
const char *const km_libsvm_kernel_types[] = {"linear", "polynomial", "rbf", "sigmoid", "precomputed"};
const char *const km_libsvm_kernels[] = {"linear", "poly", "rbf", "sigmoid", "precomputed"};

/* KM_LIBSVM_KERNELS if libsvm has no such kernel. */
static size_t kernel_type(const km_node *root)
{
    for (size_t k = 0; k < root->count; k++)
        if (root->children[k]->kind == KM_NODE_LIST)
            return KM_LIBSVM_KERNELS;
    return root->kind == KM_NODE_NAMED ? km_find_word(km_libsvm_kernels, KM_LIBSVM_KERNELS, root->definition->name)
                                       : KM_LIBSVM_KERNELS;
}

static const char *obstacle(const km_model *model)
{
    const km_schema *schema = &model->schema;
    if (schema->multilabel)
        return "several labels for a row";
    if (km_find_word(km_libsvm_methods, KM_LIBSVM_TYPES, model->members->method) == KM_LIBSVM_TYPES)
        return "this method; it has svc, nu-svc, svr, nu-svr and one-class";
    if (model->member_count > 1 || model->decoder.affine || model->decoder.offsets || model->decoder.floors ||
        model->members->scorer.cells)
        return "a threshold, a calibration, cells or several members";
    if (model->members->approximate)
        return "an approximation";
    for (size_t i = 0; i < model->members->scorer.count; i++)
        if (km_coefficients_of(&model->members->scorer, i).count >= km_max(schema->classes.count, 2))
            return "a --repair among over two classes, where a row counts for pairs that its class is not in";
    for (size_t c = 0; c < schema->classes.count; c++) {
        const double label = schema->classes.numbers[c];
        if (label != floor(label) || fabs(label) > INT32_MAX)
            return "these classes; its labels are 32-bit whole numbers";
    }
    if (km_schema_find_role(schema, KM_ROLE_CATEGORY, 0) != KM_NONE)
        return "text columns";
    for (size_t c = 0; c < schema->column_count; c++)
        if (schema->columns[c].role == KM_ROLE_NUMBER && km_cycle_width(schema->columns[c].cycles))
            return "the cycles of a date";
    return schema->scale == KM_SCALE_NONE || schema->has_range_file
               ? NULL
               : "a scaling; give --scale none, or --scale minmax and --save-scale FILE for svm-scale -r";
}

static km_status check(km_context *ctx, km_arena *arena, const km_model *model, km_expression *kernel, size_t *type)
{
    KM_TRY(km_member_kernel(ctx, arena, model, model->members, kernel));
    *type = kernel_type(kernel->root);
    const char *problem =
        *type < KM_LIBSVM_KERNELS ? obstacle(model) : "this kernel; it has linear, poly, rbf, sigmoid and precomputed";
    return problem ? km_fail(ctx, KM_EOPTION, "--model-format libsvm cannot hold %s", problem) : KM_OK;
}

km_status km_check_libsvm(km_context *ctx, const km_model *model)
{
    KM_SCRATCH(scratch);
    km_expression kernel;
    size_t type = 0;
    return check(ctx, &scratch, model, &kernel, &type);
}

static void write_kernel(FILE *stream, const km_node *root, size_t type)
{
    fprintf(stream, "kernel_type %s\n", km_libsvm_kernel_types[type]);
    for (size_t k = 0; k < root->count; k++) {
        const char *name = root->definition->parameters[k].name;
        const double value = km_argument(root, k);
        if (!strcmp(name, "sigma"))
            fprintf(stream, "gamma %.17g\n", 1 / (2 * value * value));
        else
            fprintf(stream, "%s %.17g\n", name, value);
    }
}

typedef struct {
    const km_model *model;
    uint32_t *at_place; /* the class in each place */
    uint32_t *homes;    /* the place of each point's class */
    km_buckets sorted;
} class_order;

/* The output for places a and b, and whether the class in a is its later one. */
static size_t output_of(const class_order *list, size_t a, size_t b, bool *later)
{
    const size_t i = list->at_place[a], j = list->at_place[b];
    *later = i > j;
    return km_pair_index(list->model->decoder.classes, km_min(i, j), km_max(i, j));
}

/* One of `values`, `stride` apart, for each pair. Its sign is `if_later` where libsvm's f is our output. */
static void write_pairs(FILE *stream, const class_order *list, const char *key, const double *values, size_t stride,
                        double if_later, double otherwise)
{
    fputs(key, stream);
    for (size_t a = 0; a < list->model->decoder.classes; a++)
        for (size_t b = a + 1; b < list->model->decoder.classes; b++) {
            bool later = false;
            const double value = values[stride * output_of(list, a, b, &later)];
            fprintf(stream, " %.17g", value * (later ? if_later : otherwise) + 0.0);
        }
    putc('\n', stream);
}

static void write_classes(FILE *stream, const class_order *list)
{
    const km_scorer *scorer = &list->model->members->scorer;
    const km_decoder *decoder = &list->model->decoder;
    write_pairs(stream, list, "rho", scorer->bias, 1, -1, 1);
    fputs("label", stream);
    for (size_t a = 0; a < decoder->classes; a++)
        fprintf(stream, " %.0f", list->model->schema.classes.numbers[list->at_place[a]] + 0.0);
    putc('\n', stream);
    if (decoder->calibration) {
        write_pairs(stream, list, "probA", decoder->calibration, 2, -1, -1);
        write_pairs(stream, list, "probB", decoder->calibration + 1, 2, -1, 1);
    }
    fputs("nr_sv", stream);
    for (size_t a = 0; a < decoder->classes; a++)
        fprintf(stream, " %zu", list->sorted.starts[a + 1] - list->sorted.starts[a]);
    putc('\n', stream);
}

static void write_single_output(FILE *stream, const km_scorer *scorer, const km_decoder *decoder)
{
    fprintf(stream, "rho %.17g\n", 0.0 - scorer->bias[0]);
    if (!decoder->calibration)
        return;
    fputs(decoder->rule == KM_RULE_INLIER ? "prob_density_marks" : "probA", stream);
    for (size_t k = 0; k < km_calibration_size(decoder); k++)
        fprintf(stream, " %.17g", decoder->calibration[k]);
    putc('\n', stream);
}

static void write_point(const void *argument, size_t position, km_buffer *line)
{
    const class_order *list = argument;
    const km_model *model = list->model;
    const km_weights *weights = &model->members->scorer.weights;
    const size_t i = list->sorted.rows[position], start = weights->starts[i], home = list->homes[i];
    const km_row coefs = {weights->starts[i + 1] - start, weights->values + start, weights->outputs + start};
    for (size_t other = 0; other < km_max(model->decoder.classes, 2); other++) {
        bool later = true;
        if (other == home)
            continue;
        const size_t output =
            model->decoder.classes ? output_of(list, km_min(home, other), km_max(home, other), &later) : 0;
        km_append_number(line, (later ? 1 : -1) * km_row_at(coefs, output), 17);
        km_append_bytes(line, " ", 1);
    }
    const km_row row = km_matrix_row(&model->members->points.numbers, i);
    for (size_t k = 0; k < row.count; k++) {
        char number[KM_NUMBER_SIZE];
        if (row.values[k] != 0)
            km_append(line, "%u:%s ", km_row_index(row, k) + !model->schema.sparse,
                      km_format_number(row.values[k], number));
    }
    if (model->members->points.serials)
        km_append(line, "0:%u ", model->members->points.serials[i] + 1);
    km_append_bytes(line, "\n", 1);
}

/* A coefficient is y alpha, so its sign tells which class of its pair the point is in. */
static uint32_t find_home(const km_scorer *scorer, const km_decoder *decoder, size_t point)
{
    const size_t k = scorer->weights.starts[point];
    size_t earlier = 0;
    if (!decoder->classes || k == scorer->weights.starts[point + 1])
        return 0;
    const size_t output = scorer->weights.outputs[k];
    while (output > km_pair_index(decoder->classes, earlier, decoder->classes - 1))
        earlier++;
    const size_t later = earlier + 1 + output - km_pair_index(decoder->classes, earlier, earlier + 1);
    return decoder->places[scorer->weights.values[k] > 0 ? later : earlier];
}

static km_status write_model(km_context *ctx, const km_model *model, km_output *output)
{
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    const km_scorer *scorer = &model->members->scorer;
    const km_decoder *decoder = &model->decoder;
    FILE *stream = km_output_stream(output);
    km_expression kernel;
    size_t type = 0;
    KM_TRY(check(ctx, &scratch, model, &kernel, &type));
    if (scorer->form || decoder->rule > KM_RULE_INLIER || decoder->rule == KM_RULE_LARGEST ||
        (!decoder->classes && scorer->outputs > 1))
        return km_fail(ctx, KM_EDATA, "the model is damaged: its outputs are not those of its method");
    class_order list = {model, km_alloc(&scratch, decoder->classes, sizeof(uint32_t)),
                        .homes = km_alloc(&scratch, scorer->count, sizeof(uint32_t))};
    KM_TRY(km_arena_check(ctx, &scratch));
    for (uint32_t c = 0; c < decoder->classes; c++)
        list.at_place[decoder->places[c]] = c;
    for (size_t i = 0; i < scorer->count; i++)
        list.homes[i] = find_home(scorer, decoder, i);
    list.sorted = km_sort_by_key(&scratch, scorer->support, scorer->count, list.homes, km_max(decoder->classes, 1));
    KM_TRY(km_arena_check(ctx, &scratch));

    fprintf(stream, "svm_type %s\n",
            km_libsvm_types[km_find_word(km_libsvm_methods, KM_LIBSVM_TYPES, model->members->method)]);
    write_kernel(stream, kernel.root, type);
    fprintf(stream, "nr_class %zu\ntotal_sv %zu\n", decoder->classes ? decoder->classes : 2, scorer->count);
    if (decoder->classes)
        write_classes(stream, &list);
    else
        write_single_output(stream, scorer, decoder);
    fputs("SV\n", stream);
    KM_TRY(km_write_lines(ctx, output, scorer->count, 64, write_point, &list));
    return km_output_flush(ctx, output);
}

km_status km_write_libsvm(km_context *ctx, const km_model *model, km_output *output)
{
    const km_model view = km_in_label_order(model);
    KM_TRY(write_model(ctx, &view, output));
    if (model->schema.has_range_file)
        km_note(ctx,
                "libsvm's format holds no scaling: give the range file to svm-scale -r, or to kpredict --scale-from");
    return KM_OK;
}
