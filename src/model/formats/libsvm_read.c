#include "model/formats/libsvm.h"

#include "io/pairs.h"

#include <math.h>
#include <string.h>

enum {
    DEGREE,
    GAMMA,
    COEF0,
    NR_CLASS,
    TOTAL_SV,
    RHO,
    LABEL,
    PROB_A,
    PROB_B,
    MARKS,
    NR_SV,
    SVM_TYPE,
    KERNEL_TYPE,
    SV,
    KEYS
};

static const char *const keys[KEYS] = {"degree", "gamma",    "coef0",       "nr_class", "total_sv",
                                       "rho",    "label",    "probA",       "probB",    "prob_density_marks",
                                       "nr_sv",  "svm_type", "kernel_type", "SV"};

typedef struct {
    km_context *ctx;
    km_input *input;
    km_arena *scratch;
    km_model *model;
    char *line;
    bool unended;         /* that line had no newline */
    bool padded[2];       /* whether it, and the one before it, ended with a blank */
    double *values[KEYS]; /* NULL for a key that is absent; a type is its number */
    size_t counts[KEYS];
    uint32_t at_place[KM_MAX_CLASSES]; /* the class in each place */
    double coefs[KM_MAX_CLASSES];      /* of the line in hand */
} loader;

static km_status refuse(const loader *in, const char *problem, const char *detail)
{
    return km_fail(in->ctx, KM_EDATA, "%s:%zu: the libsvm model %s%.200s", km_input_name(in->input),
                   km_input_line_number(in->input), in->unended ? "is cut short" : problem, in->unended ? "" : detail);
}

bool km_is_libsvm_model(km_span start)
{
    for (size_t key = 0; key < SV; key++)
        if (!strncmp(start.text, keys[key], strlen(keys[key])) && start.text[strlen(keys[key])] == ' ')
            return strstr(start.text, keys[SVM_TYPE]) != NULL;
    return false;
}

/* The last line may lack its newline. Any fault in such a line is put down to a cut. */
static km_status next_line(loader *in)
{
    km_span line;
    KM_TRY(km_input_line(in->ctx, in->input, &line));
    if (!line.length)
        return refuse(in, "is cut short", "");
    const char *const end = line.text + line.length;
    in->unended = !strchr("\r\n", end[-1]);
    line = km_trim(line);
    in->padded[1] = in->padded[0];
    in->padded[0] = line.text + line.length < end && km_is_blank(line.text[line.length]);
    if (!KM_RESERVE(in->scratch, in->line, line.length + 1))
        return km_out_of_memory(in->ctx);
    memcpy(in->line, line.text, line.length);
    in->line[line.length] = '\0';
    return KM_OK;
}

/* NaN unless the next word is a finite number. */
static double take_number(const char **text)
{
    const double value = km_scan_number(*text + strspn(*text, " \t"), text);
    return isfinite(value) && strchr(" \t", **text) ? value : (double)NAN;
}

static km_status read_values(loader *in, size_t key, const char *text)
{
    in->counts[key] = 0;
    in->values[key] = km_alloc(in->scratch, strlen(text) / 2 + 1, sizeof(double));
    KM_TRY(km_arena_check(in->ctx, in->scratch));
    if (key >= SVM_TYPE) {
        const size_t type =
            km_find_word(key == SVM_TYPE ? km_libsvm_types : km_libsvm_kernel_types, KM_LIBSVM_TYPES, text);
        in->values[key][in->counts[key]++] = (double)type;
        return type < KM_LIBSVM_TYPES ? KM_OK : refuse(in, "has an unknown type: ", text);
    }
    while (*text)
        if (isnan(in->values[key][in->counts[key]++] = take_number(&text)))
            return refuse(in, "has something other than finite numbers for ", keys[key]);
    return KM_OK;
}

static km_status read_header(loader *in)
{
    for (;;) {
        KM_TRY(next_line(in));
        char *rest = in->line + strcspn(in->line, " \t");
        const char *text = rest + strspn(rest, " \t");
        *rest = '\0';
        const size_t key = km_find_word(keys, KEYS, in->line);
        if (key == SV)
            return KM_OK;
        if (*in->line)
            KM_TRY(key == KEYS ? refuse(in, "has an unknown key: ", in->line) : read_values(in, key, text));
    }
}

static km_status require(const loader *in, size_t key, size_t count)
{
    return in->values[key] && in->counts[key] == count ? KM_OK
                                                       : refuse(in, "lacks the right number of values for ", keys[key]);
}

static km_status whole(const loader *in, size_t key, size_t at, size_t least, size_t most, size_t *number)
{
    const double value = in->values[key][at];
    if (value < (double)least || value > (double)most || value != floor(value))
        return refuse(in, "has an impossible ", keys[key]);
    *number = (size_t)value;
    return KM_OK;
}

static km_status describe_kernel(loader *in, size_t type)
{
    const bool takes[] = {type == KM_LIBSVM_POLYNOMIAL, type >= KM_LIBSVM_POLYNOMIAL && type <= KM_LIBSVM_SIGMOID,
                          type == KM_LIBSVM_POLYNOMIAL || type == KM_LIBSVM_SIGMOID};
    km_buffer text = {.arena = &in->model->arena};
    const char *before = "(";
    km_append(&text, "%s", km_libsvm_kernels[type]);
    for (size_t key = DEGREE; key <= COEF0; key++)
        if (takes[key]) {
            char number[KM_NUMBER_SIZE];
            KM_TRY(require(in, key, 1));
            km_append(&text, "%s%s=%s", before, keys[key], km_format_number(in->values[key][0], number));
            before = ", ";
        }
    km_append_bytes(&text, ")", takes[GAMMA]);
    in->model->members->kernel = text.text;
    return km_arena_check(in->ctx, text.arena);
}

static km_status read_classes(loader *in)
{
    km_scorer *scorer = &in->model->members->scorer;
    km_decoder *decoder = &in->model->decoder;
    const size_t k = decoder->classes;
    const double *labels = in->values[LABEL];
    KM_TRY(require(in, LABEL, k));
    KM_TRY(require(in, NR_SV, k));
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b < k; b++)
            in->at_place[a] += labels[b] < labels[a] || (labels[b] == labels[a] && b < a);
        decoder->places[in->at_place[a]] = (uint32_t)a;
    }
    for (size_t c = 0; c < k; c++) {
        char name[KM_NUMBER_SIZE];
        const double label = labels[decoder->places[c]] + 0.0;
        const uint32_t level =
            km_levels_add(&in->model->arena, &in->model->schema.classes, km_format_number(label, name), label);
        KM_TRY(km_arena_check(in->ctx, &in->model->arena));
        if (level != c)
            return refuse(in, "repeats a label", "");
    }
    for (size_t a = 0, pair = 0; a < k; a++)
        for (size_t b = a + 1; b < k; b++, pair++) {
            const size_t i = in->at_place[a], j = in->at_place[b],
                         output = km_pair_index(k, km_min(i, j), km_max(i, j));
            const double sign = i > j ? 1 : -1;
            scorer->bias[output] = -sign * in->values[RHO][pair];
            if (decoder->calibration) {
                decoder->calibration[2 * output] = -in->values[PROB_A][pair];
                decoder->calibration[2 * output + 1] = -sign * in->values[PROB_B][pair];
            }
        }
    return KM_OK;
}

static km_status start_scorer(loader *in, size_t type)
{
    km_scorer *scorer = &in->model->members->scorer;
    km_decoder *decoder = &in->model->decoder;
    decoder->rule = type < 2 ? KM_RULE_PAIRS : type == 2 ? KM_RULE_INLIER : KM_RULE_VALUES;
    if (decoder->rule == KM_RULE_PAIRS)
        KM_TRY(whole(in, NR_CLASS, 0, 1, KM_MAX_CLASSES, &decoder->classes));
    decoder->places = km_iota(&in->model->arena, decoder->classes);
    decoder->positive = decoder->classes == 2 ? 1 : KM_NONE;
    scorer->outputs = decoder->outputs = decoder->classes ? km_pair_count(decoder->classes) : 1;
    KM_TRY(require(in, RHO, scorer->outputs));
    KM_TRY(km_scorer_allocate(in->ctx, &in->model->arena, scorer, 0));
    const size_t key = decoder->rule == KM_RULE_INLIER ? MARKS : PROB_A, size = km_calibration_size(decoder);
    if (in->values[key]) {
        KM_TRY(require(in, key, decoder->classes ? scorer->outputs : size));
        KM_TRY(decoder->classes ? require(in, PROB_B, scorer->outputs) : KM_OK);
        decoder->calibration = decoder->classes ? km_alloc(&in->model->arena, size, sizeof(double))
                                                : km_clone(&in->model->arena, in->values[key], size, sizeof(double));
        KM_TRY(km_arena_check(in->ctx, &in->model->arena));
    }
    if (decoder->classes)
        return read_classes(in);
    scorer->bias[0] = -in->values[RHO][0];
    return KM_OK;
}

/* Reads those of a point whose class is in place `home`. */
static km_status read_coefficients(loader *in, size_t home, const char **text)
{
    km_scorer *scorer = &in->model->members->scorer;
    km_decoder *decoder = &in->model->decoder;
    km_weights *weights = &scorer->weights;
    const size_t k = decoder->classes, own = in->at_place[home], columns = k ? k - 1 : 1;
    double *coefs = in->coefs;
    size_t end = weights->starts[scorer->count];
    KM_RESERVE(&in->model->arena, weights->starts, scorer->count + 2);
    KM_RESERVE(&in->model->arena, weights->outputs, end + columns);
    KM_RESERVE(&in->model->arena, weights->values, end + columns);
    KM_TRY(km_arena_check(in->ctx, &in->model->arena));
    for (size_t column = 0; column < columns; column++)
        if (isnan(coefs[column] = take_number(text)))
            return refuse(in, "lacks a finite coefficient", "");
    for (size_t other = 0; other < k; other++) {
        if (other == own)
            continue;
        const double coef = coefs[km_libsvm_column(home, decoder->places[other])];
        weights->outputs[end] = (uint32_t)km_pair_index(k, km_min(own, other), km_max(own, other));
        weights->values[end] = (own > other) == (home < decoder->places[other]) ? coef : -coef;
        end += coef != 0 || k == 2;
    }
    if (!k) {
        weights->outputs[end] = 0;
        weights->values[end++] = coefs[0];
    }
    weights->starts[++scorer->count] = end;
    return KM_OK;
}

static km_status read_point(loader *in, size_t home)
{
    km_arena *arena = &in->model->arena;
    km_matrix *numbers = &in->model->members->points.numbers;
    char problem[KM_PROBLEM_SIZE];
    KM_TRY(next_line(in));
    const char *text = in->line;
    KM_TRY(read_coefficients(in, home, &text));
    size_t count = km_count_pairs(text);
    const size_t start = km_matrix_size(numbers);
    KM_RESERVE(arena, numbers->starts, numbers->rows + 2);
    KM_RESERVE(arena, numbers->indices, start + count);
    KM_RESERVE(arena, numbers->values, start + count);
    KM_TRY(km_arena_check(in->ctx, arena));
    if (!km_parse_pairs(text, numbers->indices + start, numbers->values + start, &count, problem))
        return refuse(in, "has a bad support vector: ", problem);
    numbers->starts[++numbers->rows] = start + count;
    if (count) {
        in->model->schema.zero_based |= numbers->indices[start] == 0;
        in->model->schema.features = km_max(in->model->schema.features, numbers->indices[start + count - 1]);
    }
    return KM_OK;
}

static km_status read_points(loader *in)
{
    km_model *model = in->model;
    const size_t classes = model->decoder.classes;
    size_t total = 0, size = 0;
    KM_TRY(whole(in, TOTAL_SV, 0, 0, KM_MAX_ROWS, &total));
    model->members->points.numbers = km_matrix_sparse(&model->arena, 0, 0, 0);
    KM_TRY(km_arena_check(in->ctx, &model->arena));
    for (size_t home = 0; home < km_max(classes, 1); home++) {
        KM_TRY(whole(in, classes ? NR_SV : TOTAL_SV, home, 0, total - model->members->scorer.count, &size));
        while (size--)
            KM_TRY(read_point(in, home));
    }
    if (model->members->scorer.count != total)
        return refuse(in, "has an nr_sv that does not add up to total_sv", "");
    model->members->points.count = total;
    model->members->points.numbers.columns = model->schema.features + 1;
    model->members->points.origins = model->members->scorer.support = km_iota(&model->arena, total);
    model->members->points.whence = " of the support vectors";
    return km_arena_check(in->ctx, &model->arena);
}

/* Each point was read as `0:serial`. */
static km_status keep_serials(loader *in)
{
    km_points *points = &in->model->members->points;
    km_schema *schema = &in->model->schema;
    points->serials = km_alloc(&in->model->arena, points->count, sizeof *points->serials);
    KM_TRY(km_arena_check(in->ctx, &in->model->arena));
    schema->precomputed = schema->open_ended = true;
    schema->zero_based = false;
    for (size_t i = 0; i < points->count; i++) {
        const double serial = km_row_at(km_matrix_row(&points->numbers, i), 0);
        if (serial < 1 || serial > KM_MAX_ROWS || serial != floor(serial))
            return refuse(in, "has a precomputed support vector that is not 0:serial", "");
        points->serials[i] = (uint32_t)serial - 1;
        schema->features = km_max(schema->features, (size_t)serial);
    }
    points->numbers = km_matrix_dense(&in->model->arena, points->count, 0);
    return km_arena_check(in->ctx, &in->model->arena);
}

/* The format has no checksum, so a cut within the last line looks like a lost newline. It is the likelier cause where
 * the line also lacks the blank that ends the others. */
static void tell_of_open_end(const loader *in)
{
    if (in->unended && in->model->members->scorer.count)
        km_tell(in->ctx, in->padded[1] && !in->padded[0] ? KM_WARNING : KM_NOTE,
                "%s:%zu: the model's last line has no newline; if the file was cut, its last support vector is wrong",
                km_input_name(in->input), km_input_line_number(in->input));
}

km_status km_read_libsvm(km_context *ctx, km_input *input, km_model *model)
{
    static const km_column label = {.name = "label", .role = KM_ROLE_TARGET};
    KM_SCRATCH(scratch);
    KM_C_LOCALE;
    loader in = {ctx, input, &scratch, .model = model};
    KM_TRY(read_header(&in));
    KM_TRY(require(&in, SVM_TYPE, 1));
    KM_TRY(require(&in, KERNEL_TYPE, 1));
    KM_TRY(require(&in, NR_CLASS, 1));
    KM_TRY(require(&in, TOTAL_SV, 1));
    const size_t type = (size_t)in.values[SVM_TYPE][0], kernel = (size_t)in.values[KERNEL_TYPE][0];
    if (!km_add_member(model))
        return km_out_of_memory(ctx);
    model->members->method = km_libsvm_methods[type];
    model->schema = (km_schema){.named = true,
                                .sparse = true,
                                .scale = KM_SCALE_NONE,
                                .column_count = 1,
                                .targets = 1,
                                .columns = km_clone(&model->arena, &label, 1, sizeof label)};
    model->fit = json_object();
    KM_TRY(model->fit ? describe_kernel(&in, kernel) : km_out_of_memory(ctx));
    KM_TRY(start_scorer(&in, type));
    KM_TRY(read_points(&in));
    tell_of_open_end(&in);
    return kernel == KM_LIBSVM_PRECOMPUTED ? keep_serials(&in) : KM_OK;
}
