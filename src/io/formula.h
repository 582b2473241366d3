/* Text that a spreadsheet would run, on opening a CSV file. */
#ifndef KM_IO_FORMULA_H
#define KM_IO_FORMULA_H

#include <stdbool.h>

bool km_is_formula(const char *text);

/* Whether it is such text with the apostrophe that an output puts before it. */
static inline bool km_is_escaped_formula(const char *text)
{
    return *text == '\'' && km_is_formula(text + 1);
}

#endif
