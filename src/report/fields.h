/* Fields of CSV that several outputs share. */
#ifndef KM_REPORT_FIELDS_H
#define KM_REPORT_FIELDS_H

#include "model/model.h"

/* `stem` for a single output, and else with the names of its pair of classes, its class or its target. */
const char *km_output_name(km_arena *arena, const km_model *model, const char *stem, size_t output);
/* Appends a header field of that name for each output, after any that the line has. */
void km_append_output_names(km_buffer *line, const km_output *output, const km_model *model, const char *stem);
/* Appends the field stem_first_second. The last two may be NULL. */
void km_append_name(km_buffer *line, const km_output *output, const char *stem, const char *first, const char *second);

/* Appends the labels that are above 0 in `present`: for libsvm's format as a list, which is quoted unless it is to be
 * `alone` on its line, and for a table as a 0 or 1 each. */
void km_append_labels(km_buffer *line, const km_output *output, const km_schema *schema, const double *present,
                      bool alone);
/* Appends the header's fields for those, after any that the line has. */
void km_append_labels_name(km_buffer *line, const km_output *output, const km_schema *schema, const char *stem);
/* The same for a number for each label. */
void km_append_label_names(km_buffer *line, const km_output *output, const km_schema *schema, const char *stem);

#endif
