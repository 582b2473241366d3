#ifndef KM_IO_OUTPUT_H
#define KM_IO_OUTPUT_H

#include <kernmach/output.h>

/* Declares an output that is discarded on leaving the scope, unless it was committed. */
#define KM_OUTPUT(name) struct km_output *name __attribute__((cleanup(km_output_drop))) = NULL

bool km_output_is_terminal(const km_output *output);
/* Has the commit wait for the disk, as is worth while for what was slow to compute. */
void km_output_make_durable(km_output *output);
/* Gives a file that the shell opened no wider a mode than the inputs, at once. Others get theirs at the commit. */
void km_output_narrow_mode(km_context *ctx, const km_output *output);

/* When text that a spreadsheet would run gets an apostrophe before it. */
typedef enum { KM_ESCAPE_IN_CSV_FILES, KM_ESCAPE_ALWAYS, KM_ESCAPE_NEVER } km_spreadsheet;

/* The output may be NULL. */
void km_output_set_spreadsheet(km_output *output, km_spreadsheet choice);
bool km_output_must_escape(const km_output *output, const char *text);

static inline void km_output_drop(km_output *const *output)
{
    km_output_free(*output);
}

#endif
