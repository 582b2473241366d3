/* The quick way through the usual line of a table. A line is simple if its quotes only enclose whole cells, and those
 * hold no quote or separator. */
#ifndef KM_TABLE_READ_FORMATS_SIMPLE_LINE_H
#define KM_TABLE_READ_FORMATS_SIMPLE_LINE_H

#include "table/read/formats/fields.h"

enum { KM_SIMPLE_LINE_SLACK = 64 };

/* Makes the splitter's record of the line; or returns false and leaves the record alone, if the line is not simple. The
 * splitter's text needs room for KM_SIMPLE_LINE_SLACK bytes more than the line has. */
bool km_split_simple_line(km_splitter *splitter, km_span line);
/* The length of the record that a line gives, without splitting it; 0 if it is empty, or has quotes or blanks. */
size_t km_tidy_record_length(km_span line, char separator);

#endif
