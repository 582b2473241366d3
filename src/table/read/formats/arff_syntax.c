#include "table/read/formats/arff_syntax.h"

#include <strings.h>

bool km_arff_take_mark(km_span *text, const char *mark)
{
    const size_t length = strlen(mark);
    const bool found = text->length >= length && !strncasecmp(text->text, mark, length);
    km_arff_advance(text, found ? length : 0);
    return found;
}

bool km_arff_take_value(km_span *text, const char *stops, km_buffer *out)
{
    const char quote = (char)(km_arff_at_quote(*text) ? text->text[0] : 0);
    size_t at = quote != 0;
    if (!quote) {
        while (at < text->length && !strchr(stops, text->text[at]))
            at++;
        const km_span bare = km_trim((km_span){text->text, at});
        km_append_bytes(out, bare.text, bare.length);
    }
    for (; quote && at < text->length && text->text[at] != quote; at++) {
        const bool escaped = text->text[at] == '\\' && at + 1 < text->length;
        const char c = text->text[at += escaped];
        km_append_bytes(out,
                        escaped && c == 'n'   ? "\n"
                        : escaped && c == 't' ? "\t"
                        : escaped && c == 'r' ? "\r"
                                              : &c,
                        1);
    }
    km_append_bytes(out, "", 1);
    const bool closed = !quote || at < text->length;
    km_arff_advance(text, at + (quote && closed));
    return closed;
}
