#include "table/read/formats/fields.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Bytes are searched a block at a time, since a branch on each would be guessed wrongly once for every cell. */
enum { BLOCK = KM_SIMPLE_LINE_SLACK };

/* Bit i says whether byte i of the block is `wanted`. */
static uint64_t find_in_block(const char *block, char wanted)
{
    uint64_t found = 0;
#ifdef __SSE2__
    for (size_t i = 0; i < BLOCK; i += sizeof(__m128i)) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
        found |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted))) << i;
    }
#else
    for (size_t i = 0; i < BLOCK; i++)
        found |= (uint64_t)(block[i] == wanted) << i;
#endif
    return found;
}

/* Terminates each cell of the text where it stands, and returns their number. */
static size_t cut_cells(char *text, size_t length, char separator, uint32_t *starts)
{
    size_t count = 1;
    starts[0] = 0;
    for (size_t block = 0; block < length; block += BLOCK) {
        uint64_t found = find_in_block(text + block, separator);
        if (separator == ' ')
            found |= find_in_block(text + block, '\t');
        for (; found; found &= found - 1) {
            const size_t at = block + (size_t)__builtin_ctzll(found);
            text[at] = '\0';
            starts[count++] = (uint32_t)at + 1;
        }
    }
    return count;
}

/* Takes the quotes off a cell that has them. False if it has one anywhere but at both its ends. */
static bool unquote(km_span *cell)
{
    if (cell->length >= 2 && cell->text[0] == '"' && cell->text[cell->length - 1] == '"')
        *cell = (km_span){cell->text + 1, cell->length - 2};
    return !memchr(cell->text, '"', cell->length);
}

/* Takes blanks and quotes off the cells that were cut, and closes the gaps. */
static bool tidy_cells(const km_splitter *splitter, km_record *cells)
{
    char *const text = splitter->text, separator = splitter->separator;
    uint32_t *const starts = splitter->starts;
    const bool has_quotes = splitter->has_quotes;
    size_t length = 0, count = 0;
    for (size_t c = 0; c < cells->count; c++) {
        const size_t next = c + 1 < cells->count ? starts[c + 1] : cells->length;
        km_span cell = km_trim((km_span){text + starts[c], next - 1 - starts[c]});
        if (!cell.length && (separator == ' ' || cells->count == 1))
            continue;
        if (has_quotes) {
            splitter->quoted[count] = cell.length && cell.text[0] == '"';
            if (!unquote(&cell))
                return false;
        }
        if (cell.text != text + length)
            memmove(text + length, cell.text, cell.length);
        starts[count++] = (uint32_t)length;
        length += cell.length;
        text[length++] = '\0';
    }
    cells->length = length;
    cells->count = count;
    return true;
}

static bool has(km_span line, char wanted)
{
    return memchr(line.text, wanted, line.length) != NULL;
}

static km_span without_line_end(km_span line)
{
    line.length -= line.length && line.text[line.length - 1] == '\n';
    line.length -= line.length && line.text[line.length - 1] == '\r';
    return line;
}

static bool has_blanks(km_span line, char separator)
{
    return has(line, ' ') || (separator != '\t' && has(line, '\t'));
}

size_t km_tidy_record_length(km_span line, char separator)
{
    line = without_line_end(line);
    const bool tidy = line.length && !has(line, '"') && !has_blanks(line, separator);
    return tidy ? line.length + 1 : 0;
}

bool km_split_simple_line(km_splitter *splitter, km_span line)
{
    char *const text = splitter->text;
    line = without_line_end(line);
    memcpy(text, line.text, line.length);
    memset(text + line.length, 0, BLOCK);
    splitter->has_quotes = has(line, '"');
    const bool untidy = splitter->has_quotes || !line.length || has_blanks(line, splitter->separator);
    km_record cells = {text, line.length + 1, cut_cells(text, line.length, splitter->separator, splitter->starts),
                       splitter->starts};
    if (untidy && !tidy_cells(splitter, &cells))
        return false;
    splitter->record = cells;
    return true;
}
