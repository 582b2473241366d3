/* The files of --scores and --cv-predictions. They are opened before the work, so that none is wasted. */
#ifndef KM_REPORT_TABLES_H
#define KM_REPORT_TABLES_H

#include "search/search.h"

/* Each is NULL if this rank has none to write. */
typedef struct {
    km_output *scores, *predictions;
} km_tables;

#define KM_TABLES(name) km_tables name __attribute__((cleanup(km_close_tables))) = {0}

void km_close_tables(const km_tables *tables);
km_status km_open_tables(const km_options *options, km_context *ctx, const km_scoring *scoring, bool has_folds,
                         km_tables *tables);
km_status km_write_tables(const km_search *search, const km_choice *choice, const km_tables *tables);

#endif
