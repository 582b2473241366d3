/* Splits lines into records, as RFC 4180 has it. Two departures are read where a line fits no other way: inside quotes,
 * \" is a quote, as R writes it; and between tabs, a quote that does not enclose its cell is text. */
#ifndef KM_TABLE_READ_FORMATS_FIELDS_H
#define KM_TABLE_READ_FORMATS_FIELDS_H

#include "io/input.h"
#include "table/table.h"

typedef enum {
    KM_SPLIT_DONE,   /* `record` is complete; a blank line has no cells */
    KM_SPLIT_OPEN,   /* a quoted field goes on in the next line */
    KM_SPLIT_BROKEN, /* a quote stands where none may */
    KM_SPLIT_NO_MEMORY,
} km_split;

/* It starts with an arena and a separator, and 0 elsewhere. */
typedef struct {
    km_arena *arena;
    char separator; /* a space stands for any run of spaces and tabs */
    bool from_r;    /* a quote after a backslash is then never the first of a pair */
    bool open;
    km_record record;
    char *text;
    uint32_t *starts;
    bool has_quotes;
    bool *quoted; /* for each cell, if the record has quotes */
} km_splitter;

km_split km_split_line(km_splitter *splitter, km_span line);
/* The number of cells, less the empty ones at the end. */
size_t km_filled_width(const km_record *record);

/* simple_line.c: the quick way through the usual line of a table. A line is simple if its quotes only enclose whole
 * cells, and those hold no quote or separator. */
enum { KM_SIMPLE_LINE_SLACK = 64 };

/* Makes the splitter's record of the line; or returns false and leaves the record alone, if the line is not simple. The
 * splitter's text needs room for KM_SIMPLE_LINE_SLACK bytes more than the line has. */
bool km_split_simple_line(km_splitter *splitter, km_span line);
/* The length of the record that a line gives, without splitting it; 0 if it is empty, or has quotes or blanks. */
size_t km_tidy_record_length(km_span line, char separator);

#endif
