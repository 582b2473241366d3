/* Warnings about data that can be read, but probably not as it was meant; and what a column of many words is. */
#ifndef KM_TABLE_SCHEMA_ANOMALIES_H
#define KM_TABLE_SCHEMA_ANOMALIES_H

#include "table/schema/survey.h"

/* Names a spelling that is read as another, if there is one. */
void km_note_merged(km_context *ctx, const char *column, const km_levels *levels);
/* Fails if a column of text with many values is plainly meant as numbers or dates, which would be lost as categories.
 */
km_status km_check_text(km_context *ctx, const km_data *data, size_t column, const km_levels *levels,
                        const km_survey *survey);
/* Says that a column is left out because it numbers the rows. */
void km_report_row_counter(km_context *ctx, size_t column, const char *name);

/* Whether most of these values are prose or sequences of letters. Marks the arena if memory runs out. */
bool km_is_free_text(km_arena *scratch, const km_levels *values);

#endif
