/* The state of km_schema_infer, which infer.c and the files named after it share. */
#ifndef KM_TABLE_SCHEMA_INFERENCE_H
#define KM_TABLE_SCHEMA_INFERENCE_H

#include "table/encode/summary.h"
#include "table/schema/selection.h"
#include "table/schema/survey.h"

/* A target with so few values is never guessed to be a measurement. */
enum { KM_MOST_CODES = 10 };

typedef struct {
    km_context *ctx;
    km_arena *arena, *scratch;
    const km_data *data;
    const km_read_parameters *parameters;
    const km_needs *needs;
    km_schema *schema;
    km_selection *selection;
    bool *codes;              /* columns to take as categories whatever they hold */
    size_t time;              /* the column of --time, or KM_NONE */
    const km_survey *surveys; /* NULL, or of the selected rows */
    const uint32_t *sources;  /* with a model's features: the data's column for each of that model's */
    const char **doubts;      /* for each column, NULL or as in km_notation_guess */
    km_buffer faults;         /* a line or two for each bad column so far */
    size_t fault_count;
    km_arena *views; /* for those of the data, which outlive the inference */
    km_dropped targetless, incomplete;
    km_summaries summaries; /* of the selected rows, unless it has none */
} inference;

static inline km_status km_collect_selected_levels(const inference *in, km_arena *arena, size_t column,
                                                   km_levels *levels)
{
    const km_heading *heading = &in->data->heading;
    const km_column *described = &in->schema->columns[column];
    km_codes codes = in->codes[column] ? KM_DECLARED_CODES : KM_DIGIT_CODES;
    if (heading->in_memory && !km_column_is_binary(heading, column) && described->declared &&
        described->role == KM_ROLE_TARGET)
        codes = KM_TEXT_CODES; /* a caller's strings, which the model must give back as strings */
    return km_levels_collect(in->ctx, arena, in->data, column, in->selection->rows, in->selection->count, codes,
                             levels);
}

/* infer_roles.c. Leaves every other column a feature. */
km_status km_infer_roles(inference *in);
/* infer_ids.c. Leaves out a column of whole numbers if it only numbers the rows. */
void km_judge_counter(const inference *in, size_t c);
/* infer_ids.c. Finds the ids that repeat with their targets. The rows must have been surveyed. */
km_status km_infer_groups(const inference *in);
/* infer_target.c. Gives the schema its classes, unless the column is values. The rows must have been surveyed. */
km_status km_infer_target(const inference *in, size_t c);
/* infer_notations.c. Gives the schema its codes for missing and its notations, and points the data at a view that
 * follows them. */
km_status km_infer_notations(inference *in, km_arena *arena);
/* infer_totals.c. If the last row only sums the others, points the data at a view without it. */
km_status km_drop_totals(inference *in);
/* infer_strays.c. Gives the columns of numbers their codes for a gap, and their fences. */
km_status km_infer_strays(inference *in);

#endif
