/* Training rows that may be more than memory holds. Such a file is read three times or more: for a sample, for a file
 * statistics that checks the sample's schema against every row, and to put its points in a spool. */
#ifndef KM_COMMANDS_SOURCE_H
#define KM_COMMANDS_SOURCE_H

#include "commands/fit.h"
#include "io/input.h"
#include "table/sample.h"

#include <kernmach/model.h>

struct km_source {
    km_arena arena;
    const km_options *options;
    km_data *data; /* every row, or if it has a file statistics a sample */
    km_file file;
    FILE *copy;                 /* of a pipe */
    km_read_parameters reading; /* for reading it again */
    km_sampler sampler;
    km_file_statistics statistics;
};

typedef km_status km_piece_visitor(void *job, km_arena *scratch, const km_data *piece, km_selection selection);

/* Shows each piece with its rows that take part in the training, and counts the others. */
km_status km_source_read_again(const km_source *source, const km_training *training, const char *stage,
                               km_file_statistics *statistics, km_piece_visitor *visit, void *job);
km_status km_source_refuse_change(km_context *ctx, const km_source *source);

/* spooling.c. Gives a training on the source's sample all of the rows: its task then has them in `spool`. */
km_status km_source_spool(km_arena *arena, const km_source *source, km_training *training, km_spool *spool);

#endif
