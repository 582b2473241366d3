#include "table/read/formats/fasta.h"

#include "table/encode/columns.h"

#include <math.h>
#include <string.h>

#define ADVICE                                                                                                         \
    "a label must end each > line, as in \">seq1 pos\"; or give --class NAME=FILE for each class, or --labels FILE"

bool km_fasta_label_is_id(const km_data *data, size_t row)
{
    return km_labels_are_from_headers(&data->heading) &&
           !strcmp(km_data_cell(data, row, KM_FASTA_LABEL, NULL), km_data_cell(data, row, KM_FASTA_ID, NULL));
}

typedef struct {
    size_t labelled;
    size_t alone; /* rows whose label no other has */
    size_t bare;  /* those of them whose header is one word */
    size_t first_alone;
    bool words, whole; /* whether any label is a word; whether all are whole numbers */
} label_counts;

static km_status count_labels(km_context *ctx, const km_data *data, label_counts *counts)
{
    KM_SCRATCH(scratch);
    km_levels labels;
    const uint32_t *rows = km_iota(&scratch, data->rows);
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(km_levels_collect(ctx, &scratch, data, KM_FASTA_LABEL, rows, data->rows, KM_DIGIT_CODES, &labels));
    size_t *sizes = km_alloc(&scratch, labels.count, sizeof *sizes);
    uint32_t *classes = km_alloc(&scratch, data->rows, sizeof *classes);
    KM_TRY(km_arena_check(ctx, &scratch));
    *counts = (label_counts){.words = !km_levels_numeric(&labels), .whole = true};
    for (size_t k = 0; k < labels.count; k++)
        counts->whole &= labels.numbers[k] == floor(labels.numbers[k]);
    for (size_t i = 0; i < data->rows; i++) {
        classes[i] = km_levels_find_cell(&labels, data, i, KM_FASTA_LABEL);
        if (classes[i] != KM_NONE)
            sizes[classes[i]]++;
        counts->labelled += classes[i] != KM_NONE;
    }
    for (size_t i = data->rows; i--;)
        if (classes[i] != KM_NONE && sizes[classes[i]] == 1) {
            counts->first_alone = i;
            counts->alone++;
            counts->bare += km_fasta_label_is_id(data, i);
        }
    return KM_OK;
}

km_status km_check_fasta_labels(km_context *ctx, const km_data *data, const km_schema *schema, km_target_use use)
{
    /* A toy file may well have a few classes of one record. */
    enum { MOST_BARE_CLASSES = 2, MOST_LONE_CLASSES = 4 };
    const char *source = data->heading.source;
    label_counts counts;
    if (!km_labels_are_from_headers(&data->heading) || use == KM_TARGET_NONE ||
        schema->columns[KM_FASTA_LABEL].role != KM_ROLE_TARGET)
        return KM_OK;
    KM_TRY(count_labels(ctx, data, &counts));
    if (!counts.labelled)
        return km_fail(ctx, KM_EDATA, "%s: the headers are descriptions, and have no labels; " ADVICE, source);
    const bool numbered =
        counts.whole && counts.bare == counts.labelled && use != KM_TARGET_VALUES && use != KM_TARGET_BY_TYPE;
    if ((!counts.words && !numbered) || (counts.bare <= MOST_BARE_CLASSES && counts.alone <= MOST_LONE_CLASSES))
        return KM_OK;
    const char *example = km_data_cell(data, counts.first_alone, KM_FASTA_LABEL, NULL);
    if (2 * counts.alone > counts.labelled)
        return km_fail(ctx, KM_EDATA,
                       "%s: the headers seem to be ids or descriptions, and no labels: %s row would have its own "
                       "class, such as \"%.60s\"; " ADVICE,
                       source, counts.alone == counts.labelled ? "every" : "nearly every", example);
    if (counts.bare > MOST_BARE_CLASSES && !data->statistics) /* in a sample, any rare class has one row */
        km_warn(ctx, "%s: %zu headers seem to be only ids, and each is a class of its own; " ADVICE, source,
                counts.bare);
    return KM_OK;
}
