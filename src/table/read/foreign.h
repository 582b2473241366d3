/* Recognises, by their magic bytes, files that are often given as data by mistake. */
#ifndef KM_TABLE_READ_FOREIGN_H
#define KM_TABLE_READ_FOREIGN_H

#include "io/input.h"

/* Fails if the input is such a file, and says what it is. Call it once the first line has arrived. */
km_status km_refuse_foreign(km_context *ctx, km_input *input);

#endif
