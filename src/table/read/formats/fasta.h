/* FASTA has no place for a label, so the last word of a header serves. These tell where it cannot. */
#ifndef KM_TABLE_READ_FORMATS_FASTA_H
#define KM_TABLE_READ_FORMATS_FASTA_H

#include "table/table.h"

enum { KM_FASTA_LABEL, KM_FASTA_SEQUENCE, KM_FASTA_ID, KM_FASTA_COLUMNS };

static inline bool km_labels_are_from_headers(const km_heading *heading)
{
    return heading->fasta && !heading->labelled;
}

/* Whether the row's header is one word, which may then be only an id. */
bool km_fasta_label_is_id(const km_data *data, size_t row);
/* For any table that is to be fitted: fails if its target is the last words of headers that are no labels. */
km_status km_check_fasta_labels(km_context *ctx, const km_data *data, const km_schema *schema, km_target_use use);

#endif
