/* The words of an ARFF line. Each call takes what it reads, and any white space after it, off the front of the text. */
#ifndef KM_TABLE_READ_FORMATS_ARFF_SYNTAX_H
#define KM_TABLE_READ_FORMATS_ARFF_SYNTAX_H

#include "base/text.h"
#include "io/input.h"

static inline void km_arff_advance(km_span *text, size_t count)
{
    *text = km_trim((km_span){text->text + count, text->length - count});
}

/* Whether only a comment is left. */
static inline bool km_arff_at_end(km_span text)
{
    return !text.length || text.text[0] == '%';
}

static inline bool km_arff_at_quote(km_span text)
{
    return text.length && (text.text[0] == '\'' || text.text[0] == '"');
}

/* Takes the mark, in any letter case, if the text starts with it. */
bool km_arff_take_mark(km_span *text, const char *mark);
/* Appends a terminated value: quoted, with backslash escapes, or bare up to one of `stops`. False if a quote is open.
 */
bool km_arff_take_value(km_span *text, const char *stops, km_buffer *out);

#endif
