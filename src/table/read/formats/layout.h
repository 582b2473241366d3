/* Works out from a table's first lines what separates its cells, what stands above it, and if it has a header. */
#ifndef KM_TABLE_READ_FORMATS_LAYOUT_H
#define KM_TABLE_READ_FORMATS_LAYOUT_H

#include "io/input.h"
#include "table/schema/infer.h"

/* The column that a header one cell short leaves unnamed. R calls it so too. */
#define KM_ROW_NAMES "row.names"

typedef struct {
    char separator;
    size_t width;      /* 0 if the sample holds no row */
    size_t preamble;   /* lines above the header or the first row */
    size_t title_line; /* the first of them that is neither blank nor marked as a comment, from 1; or 0 */
    bool header, header_certain, header_of_numbers;
    bool row_names;  /* the first column has no cell in the header */
    bool awaits_row; /* the sample ends with the header, and a row may yet show row names */
    bool only_gaps;  /* the sample's rows are all bare separators */
} km_layout;

/* `expected` may be NULL. */
km_status km_find_layout(km_context *ctx, km_span sample, const km_read_parameters *parameters,
                         const km_schema *expected, km_layout *layout);

#endif
