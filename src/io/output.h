#ifndef KM_IO_OUTPUT_H
#define KM_IO_OUTPUT_H

#include <kernmach/output.h>

/* Declares an output that is discarded on leaving the scope, unless it was committed. */
#define KM_OUTPUT(name) struct km_output *name __attribute__((cleanup(km_output_drop))) = NULL

bool km_output_is_terminal(const km_output *output);

static inline void km_output_drop(km_output *const *output)
{
    km_output_free(*output);
}

#endif
