/* Rows that have any number of labels: a list such as 1,3 in libsvm's format, or a table's columns of 0 and 1. */
#ifndef KM_TABLE_SCHEMA_LABELS_H
#define KM_TABLE_SCHEMA_LABELS_H

#include "io/input.h"
#include "points/targets.h"
#include "table/schema/infer.h"

/* Whether a word is two or more numbers with commas between. */
bool km_is_label_list(km_span word);
/* Whether the rows are in libsvm's format, some have such a list, and the labels are not mostly words. */
bool km_has_label_lists(const km_data *data);

/* Whether any row in libsvm's format has a label. If none does, their labels are not known, rather than all empty. */
bool km_has_any_label(const km_data *data);
/* Whether a cell can be read as a list of labels, or in a table as one label's 0 or 1. */
bool km_tells_labels(const km_data *data, size_t row, size_t column);

/* The first half of the inference, for libsvm's format. Marks the schema as multi-label if it is, and then drops the
 * rows whose labels are unknown. An empty cell is the empty set. */
km_status km_detect_label_lists(km_context *ctx, const km_data *data, const km_needs *needs, km_schema *schema,
                                km_selection *selection);
/* The same for a table's targets, once its rows are selected. */
km_status km_detect_label_columns(km_context *ctx, const km_data *data, const km_needs *needs, km_selection selection,
                                  km_schema *schema);
/* The second half: replaces the one column of lists by a target column for each label. */
km_status km_expand_label_lists(km_context *ctx, km_arena *arena, const km_data *data, km_selection selection,
                                km_schema *schema);

/* Fills in targets that have their room. `sources` are the encoder's. */
km_status km_encode_labels(km_context *ctx, const km_schema *schema, const uint32_t *sources, const km_data *data,
                           km_selection selection, km_targets *targets);
/* Words a cell from which km_encode_labels could read nothing. Returns `out`. */
char *km_describe_non_label(const km_data *data, size_t row, size_t column, char out[KM_MESSAGE_SIZE]);

#endif
