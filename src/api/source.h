/* Training rows that may be more than memory holds. Such a file is read three times or more: for a sample, for a census
 * that checks the sample's schema against every row, and to put its points in a spool. */
#ifndef KM_API_SOURCE_H
#define KM_API_SOURCE_H

#include "api/training.h"
#include "data/sample.h"
#include "io/input.h"

#include <kernmach/model.h>

struct km_source {
    km_arena arena;
    const km_options *options;
    km_data *data; /* every row, or if it has a census a sample */
    km_file file;
    FILE *copy;           /* of a pipe */
    km_settings settings; /* for reading it again */
    km_sampler sampler;
    km_census census;
};

/* Gives a training on the source's sample all of the rows: its task then has them in `spool`. */
km_status km_source_spool(km_arena *arena, const km_source *source, km_training *training, km_spool *spool);

#endif
