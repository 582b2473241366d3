/* Random data, written in a random dialect of each format, reads back cell for cell. */
#include "support/library.h"

#include "base/random.h"
#include "table/table.h"

#include <stdio.h>
#include <string.h>

enum { TRIALS = 150 };

#define PICK(random, array) ((array)[km_random_below((random), COUNT(array))])

static const char *const line_ends[] = {"\n", "\r\n", "\r"};

static const char *awkward_text(km_random *random)
{
    static const char *const parts[] = {"a",  "Zo", "é",  "語",   ",", ";", "\t", " ",
                                        "\"", "'",  "\n", "\r\n", "#", "%", "\\", "{"};
    const char *text = "w";
    for (size_t k = km_random_below(random, 4); k; k--)
        text = km_random_below(random, 2) ? text_of("%s%s", text, PICK(random, parts))
                                          : text_of("%s%s", PICK(random, parts), text);
    return text;
}

static const char *random_number(km_random *random)
{
    return text_of("%.*g", 1 + (int)km_random_below(random, 17), 100 * km_random_normal(random));
}

static void put_csv(km_buffer *file, const char *cell, bool always)
{
    const char *quote = always || strpbrk(cell, ",;\t \"\r\n#%") ? "\"" : "";
    km_append(file, "%s", quote);
    for (; *cell; cell++)
        km_append(file, *cell == '"' ? "\"%c" : "%c", *cell);
    km_append(file, "%s", quote);
}

static void put_arff(km_buffer *file, const char *cell)
{
    km_append(file, "'");
    for (; *cell; cell++)
        if (*cell == '\n' || *cell == '\r')
            km_append(file, "\\%c", *cell == '\n' ? 'n' : 'r');
        else
            km_append(file, strchr("'\\", *cell) ? "\\%c" : "%c", *cell);
    km_append(file, "'");
}

static void check_cells(const char *file, const char *expected)
{
    write_file("data", file);
    const char *cells = cells_of("data", "");
    if (strcmp(cells, expected) != 0)
        fail_msg("%s\nreads as\n%s", file, cells);
}

static void tables(void **state)
{
    (void)state;
    static const char *const separators[] = {",", ";", "\t", "  ", ", "};
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        KM_SCRATCH(scratch);
        km_random random = km_random_start(1, trial);
        km_buffer file = {.arena = &scratch}, cells = {.arena = &scratch};
        const size_t rows = 2 + km_random_below(&random, 8), columns = 2 + km_random_below(&random, 5);
        const char *separator = PICK(&random, separators);
        for (size_t i = 0; i < rows; i++) {
            for (size_t c = 0; c < columns; c++) {
                const char *cell = !i      ? text_of("c%zu%sx", c, awkward_text(&random))
                                   : c % 2 ? awkward_text(&random)
                                           : random_number(&random);
                km_append(&file, "%s", c ? separator : "");
                put_csv(&file, cell, trial % 3 == 0);
                km_append(&cells, "%s|", cell);
            }
            km_append(&file, "%s", i + 1 < rows || trial % 2 ? PICK(&random, line_ends) : "");
            km_append(&cells, "\n");
        }
        check_cells(file.text, cells.text);
    }
}

static void arff_dense_and_sparse(void **state)
{
    (void)state;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        KM_SCRATCH(scratch);
        km_random random = km_random_start(2, trial);
        km_buffer file = {.arena = &scratch}, cells = {.arena = &scratch};
        const char *end = PICK(&random, line_ends), *levels[] = {awkward_text(&random), "other"};
        km_append(&file, "%% note%s@RELATION r%s@attribute 'a b' REAL%s@Attribute s string%s@attribute k {", end, end,
                  end, end);
        put_arff(&file, levels[0]);
        km_append(&file, ", other}%s%s@data%s", end, end, end);
        km_append(&cells, "a b|s|k|\n");
        for (size_t i = 0; i < 4; i++) {
            const bool sparse = km_random_below(&random, 2), zeros = km_random_below(&random, 2);
            const char *row[] = {zeros ? "0" : random_number(&random), awkward_text(&random), levels[!zeros]};
            km_append(&file, "%s", sparse ? "{" : "");
            for (size_t c = 0, written = 0; c < 3; c++) {
                km_append(&cells, "%s|", row[c]);
                if (sparse && zeros && c != 1)
                    continue;
                km_append(&file, "%s%s", written++ ? ", " : "", sparse ? text_of("%zu ", c) : "");
                put_arff(&file, row[c]);
            }
            km_append(&file, "%s%s", sparse ? "}" : "", end);
            km_append(&cells, "\n");
        }
        check_cells(file.text, cells.text);
    }
}

static void sparse_rows(void **state)
{
    (void)state;
    enum { ROWS = 300, WIDTH = 12, STRIDE = INT32_MAX / (WIDTH - 1) };
    static const char *const blanks[] = {" ", "\t", "  "};
    double(*values)[WIDTH] = zeroed(ROWS, sizeof *values);
    KM_SCRATCH(scratch);
    km_random random = km_random_start(3, 0);
    km_buffer file = {.arena = &scratch};
    uint32_t *order = km_iota(&scratch, WIDTH);
    for (size_t i = 0; i < ROWS; i++) {
        km_shuffle(&random, order, WIDTH);
        km_append(&file, "%zu%s", i, i % 5 ? "" : " qid:3");
        for (size_t k = km_random_below(&random, WIDTH + 1); k--;) {
            values[i][order[k]] = ldexp(km_random_normal(&random), (int)km_random_below(&random, 600) - 300);
            km_append(&file, "%s%u:%.17g", PICK(&random, blanks), order[k] * STRIDE, values[i][order[k]]);
        }
        km_append(&file, "%s%s", i % 7 ? "" : " # 1:2", PICK(&random, line_ends));
    }
    write_file("data", file.text);
    km_context *ctx = km_context_create();
    km_options *options = km_options_create();
    km_data *data = NULL;
    assert_int_equal(km_data_read(ctx, "data", options, &data), KM_OK);
    assert_int_equal(km_data_rows(data), ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        assert_near(km_data_number(data, i, 0), (double)i, 0);
        for (size_t c = 0; c < WIDTH; c++)
            assert_near(km_row_at(km_matrix_row(&data->features, i), c * STRIDE), values[i][c], 0);
    }
    km_data_free(data);
    km_options_free(options);
    km_context_free(ctx);
}

/* A small whole number in one of NumPy's types. */
static uint64_t bits_of(const char *type, int value)
{
    const union {
        float single;
        uint32_t bits;
    } narrow = {(float)value};
    const union {
        double value;
        uint64_t bits;
    } wide = {value};
    if (type[1] != 'f')
        return (uint64_t)value;
    if (type[2] == '2' && value) /* the sign, then the exponent with a bias of 15, not 127 */
        return (narrow.bits >> 16 & 0x8000) | (((narrow.bits & 0x7fffffff) >> 13) - (112 << 10));
    return type[2] == '8' ? wide.bits : narrow.bits;
}

static void write_npy(const char *type, bool by_columns, const char *shape, const int *values, size_t rows,
                      size_t columns)
{
    const char *header =
        text_of("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", type, by_columns ? "True" : "False", shape);
    const size_t size = (size_t)(type[2] - '0');
    FILE *file = fopen("data", "w");
    if (!file) {
        fail_msg("cannot write the array");
        return;
    }
    fprintf(file, "\x93NUMPY%c%c%c%c%s", 1, 0, (int)strlen(header), 0, header);
    for (size_t k = 0; k < rows * columns; k++) {
        const uint64_t bits = bits_of(type, values[by_columns ? k % rows * columns + k / rows : k]);
        for (size_t b = 0; b < size; b++)
            fputc((int)(bits >> 8 * (*type == '>' ? size - 1 - b : b) & 255), file);
    }
    assert_int_equal(fclose(file), 0);
}

static void arrays(void **state)
{
    (void)state;
    static const char *const types[] = {"<f8", ">f8", "<f4", ">f4", "<f2", "<i8", ">i4",
                                        "<i2", "|i1", "<u8", ">u2", "|u1", "|b1"};
    for (uint64_t trial = 0; trial < 6 * COUNT(types); trial++) {
        km_random random = km_random_start(4, trial);
        const char *type = types[trial / 6], *cells = "";
        const size_t rows = 1 + km_random_below(&random, 5), columns = 1 + trial % 3;
        int values[15] = {0};
        for (size_t c = 1; c <= columns; c++)
            cells = text_of("%s%zu|", cells, c);
        for (size_t k = 0; k < rows * columns; k++) {
            values[k] = (int)km_random_below(&random, type[1] == 'b' ? 2 : 256) - (strchr("fi", type[1]) ? 128 : 0);
            cells = text_of("%s%s%d|", cells, k % columns ? "" : "\n", values[k]);
        }
        write_npy(type, trial % 2, columns == 1 ? text_of("%zu,", rows) : text_of("%zu, %zu", rows, columns), values,
                  rows, columns);
        assert_string_equal(cells_of("data", ""), text_of("%s\n", cells));
    }
}

static void an_array_fits_as_its_table_does(void **state)
{
    (void)state;
    const int values[] = {1, 2, 0, 3, 1, 1, 0, 2, 0, 4, 0, 1};
    write_file("table", "1,2,0\n3,1,1\n0,2,0\n4,0,1\n");
    talk_of_fit("table", "scale=none");
    const char *expected = predictions_of("table", "decision");
    write_npy("<f4", true, "4, 3", values, 4, 3);
    assert_contains(talk_of_fit("data", ""), "support_vectors");
    assert_string_equal(predictions_of("data", "decision"), expected);

    const char *const faults[][3] = {{"<f8", "5, 3", "cut short"},
                                     {"<f8", "3, 3", "more bytes"},
                                     {"<f8", "2, 2, 3", "not a matrix"},
                                     {"<U4", "4, 3", "astype"},
                                     {"<f8", "2000000000, 900000", "memory"}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        write_npy(faults[i][0], false, faults[i][1], values, 4, 3);
        assert_contains(cells_of("data", ""), faults[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables), cmocka_unit_test(arff_dense_and_sparse),
                                       cmocka_unit_test(sparse_rows), cmocka_unit_test(arrays),
                                       cmocka_unit_test(an_array_fits_as_its_table_does)};
    return RUN_IN_FOLDER(tests);
}
