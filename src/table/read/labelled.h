/* Rows whose targets come from elsewhere: from the file of --labels, or from which file of --class they are in. This
 * reader wraps those of the data, and gives each of their rows the columns of its targets. */
#ifndef KM_TABLE_READ_LABELLED_H
#define KM_TABLE_READ_LABELLED_H

#include "table/read/reader.h"

extern const km_format km_format_labelled;

/* Whether the files of --labels and --class, if there are any, are all ones that can be read twice. */
km_status km_label_sources_are_files(km_context *ctx, const km_read_parameters *parameters, bool *are_files);

#endif
