/* The ways through a line, against libcsv and against plain loops. */
#include "support/shell.h"

#include "base/random.h"
#include "io/pairs.h"
#include "table/read/formats/fields.h"

#include <csv.h>
#include <string.h>

enum { ROUNDS = 100000, LONGEST = 800 };

typedef struct {
    char separator, text[LONGEST + KM_SIMPLE_LINE_SLACK];
    uint32_t starts[LONGEST + 1];
    size_t length, count, records;
} cells;

static void take_field(void *field, size_t length, void *user)
{
    cells *found = user;
    if (!field && found->separator == ' ')
        return;
    found->starts[found->count++] = (uint32_t)found->length;
    if (field)
        memcpy(found->text + found->length, field, length);
    found->length += length + 1;
}

static void end_record(int terminator, void *user)
{
    (void)terminator;
    ((cells *)user)->records++;
}

/* Whether libcsv finds a whole record in the line, which has no end. */
static bool parse(const char *line, size_t length, cells *found)
{
    struct csv_parser parser;
    char spaced[LONGEST];
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted ^= line[i] == '"';
        spaced[i] = (char)(line[i] == '\t' && found->separator == ' ' && !quoted ? ' ' : line[i]);
    }
    spaced[length] = '\n';
    csv_init(&parser, CSV_STRICT | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser, (unsigned char)found->separator);
    const bool parsed = csv_parse(&parser, spaced, length + 1, take_field, end_record, found) == length + 1;
    csv_free(&parser);
    return parsed && found->records;
}

/* Returns the length. Each line draws on only some kinds of part, so that many have no quote or no blank. */
static size_t make_line(km_random *random, char separator, char line[LONGEST])
{
    const char *const parts[] = {
        (char[]){separator, 0}, "1.5", "x", "é", " ", "\t", "\"a\"", "\" \"", "\"\"", "\"", ",", "\"b,;\t|\"\"c\""};
    const uint64_t kinds = km_random_bits(random);
    size_t length = 0;
    for (size_t left = km_random_below(random, kinds >> 63 ? 8 : 70); left; left--) {
        const size_t kind = km_random_below(random, COUNT(parts));
        const char *part = parts[kinds >> kind & 1 ? kind : 0];
        length = (size_t)(stpcpy(line + length, part) - line);
    }
    return length;
}

static void lines_split_as_libcsv_has_them(void **state)
{
    (void)state;
    KM_SCRATCH(scratch);
    const char *const ends[] = {"", "\n", "\r", "\r\n"};
    static const char separators[] = ",;\t |x\xa9";
    km_random random = km_random_start(1, 0);
    km_splitter splitter = {&scratch};
    const km_record *record = &splitter.record;
    size_t with_quotes = 0;
    for (size_t i = 0; i < ROUNDS; i++) {
        char line[LONGEST];
        cells expected = {separators[i % (sizeof separators - 1)]};
        const size_t length = make_line(&random, expected.separator, line);
        const char *end = stpcpy(line + length, ends[i % COUNT(ends)]);
        splitter.separator = expected.separator;
        splitter.open = false;
        const km_split split = km_split_line(&splitter, (km_span){line, (size_t)(end - line)});
        if (!parse(line, length, &expected)) {
            assert_true(split != KM_SPLIT_DONE || expected.separator == '\t'); /* where loose quotes are text */
            continue;
        }
        with_quotes += strchr(line, '"') != NULL;
        if (split != KM_SPLIT_DONE || record->count != expected.count || record->length != expected.length ||
            memcmp(record->text, expected.text, record->length) != 0 ||
            memcmp(record->starts, expected.starts, record->count * sizeof *record->starts) != 0)
            fail_msg("[%s] is split differently at '%c'", line, expected.separator);
    }
    assert_true(with_quotes > ROUNDS / 50);
}

static void every_pair_is_counted(void **state)
{
    (void)state;
    km_random random = km_random_start(2, 0);
    for (size_t one_in = 1; one_in < 5; one_in++) {
        char text[LONGEST] = "";
        for (size_t i = 0, colons = 0; i + 1 < LONGEST; i++) {
            text[i] = km_random_below(&random, one_in) ? '1' : ':';
            colons += text[i] == ':';
            assert_int_equal(km_count_pairs(text), colons);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_split_as_libcsv_has_them),
        cmocka_unit_test(every_pair_is_counted),
    };
    return RUN_IN_FOLDER(tests);
}
