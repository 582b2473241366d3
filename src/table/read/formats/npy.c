/* A file is "\x93NUMPY", a version, the length of a header, that header as a Python dict, and the values. */
#include "table/read/formats/npy.h"

#include "base/host.h"
#include "points/objects.h"
#include "table/read/reader.h"
#include "table/read/typed/chunk.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are read and written as they lie in memory");

typedef struct {
    char kind; /* f, i, u or b; or for labels U or S, which are text in UTF-32 or in bytes */
    size_t size, rows, columns;
    bool big_endian, by_columns;
} npy_state;

static bool recognise(km_span sample, const km_schema *expected)
{
    (void)expected;
    return !strncmp(sample.text, MAGIC, strlen(MAGIC));
}

static uint64_t read_bits(const char *bytes, size_t size, bool big_endian)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[big_endian ? i : size - 1 - i];
    return bits;
}

static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static km_status parse_header(km_context *ctx, const char *name, const char *header, bool takes_text, npy_state *npy)
{
    const char *type = value_of(header, "descr"), *shape = value_of(header, "shape");
    char code[3] = {0};
    if (*type && strchr("<>|=", *type) && strcspn(type, "'\"") == 3)
        memcpy(code, type + 1, 2);
    const size_t symbols = takes_text && *type && strchr("<>|", *type) && type[1] && strchr("US", type[1])
                               ? strtoull(type + 2, NULL, 10)
                               : 0;
    const bool text = symbols && symbols <= KM_MAX_LINE / sizeof(uint32_t);
    if (!text && !km_listed("f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1", code))
        return km_fail(ctx, KM_EDATA, "%s: the array's type %.*s is not plain numbers; save it with astype(%s)", name,
                       (int)km_min(strcspn(type, "'\""), 20), type, takes_text ? "str" : "float");
    size_t lengths[2] = {0, 1}, dimensions = 0;
    for (shape += *shape == '('; *shape >= '0' && *shape <= '9'; dimensions++) {
        char *end = NULL;
        lengths[km_min(dimensions, 1)] = strtoull(shape, &end, 10);
        shape = end + strspn(end, "L, ");
    }
    if (*shape != ')' || dimensions < 1 || dimensions > 2 || !lengths[1])
        return km_fail(ctx, KM_EDATA, "%s: the array is not a matrix; save it with reshape(len(a), -1)", name);
    *npy = (npy_state){code[0],      (size_t)(code[1] - '0'),
                       lengths[0],   lengths[1],
                       *type == '>', *value_of(header, "fortran_order") == 'T'};
    if (text) {
        npy->kind = type[1];
        npy->size = symbols * (npy->kind == 'U' ? sizeof(uint32_t) : 1);
    }
    return KM_OK;
}

static bool holds_text(const npy_state *npy)
{
    return npy->kind == 'U' || npy->kind == 'S';
}

static km_status need(km_context *ctx, km_reader *reader, size_t count, km_span *bytes)
{
    KM_TRY(km_input_peek(ctx, reader->input, count, bytes));
    return bytes->length < count ? km_fail(ctx, KM_EDATA, "%s: the npy file is cut short", km_input_name(reader->input))
                                 : KM_OK;
}

static km_status open_npy(km_context *ctx, km_reader *reader)
{
    const char *name = km_input_name(reader->input);
    km_span bytes;
    KM_TRY(need(ctx, reader, 12, &bytes));
    if (!recognise(bytes, NULL) || bytes.text[6] < 1 || bytes.text[6] > 3)
        return km_fail(ctx, KM_EDATA, "%s is not an npy file of version 1, 2 or 3", name);
    const size_t start = bytes.text[6] == 1 ? 10 : 12, length = read_bits(bytes.text + 8, start - 8, false);
    KM_TRY(need(ctx, reader, start + length, &bytes));
    const char *header = km_clone_text(&reader->arena, bytes.text + start, length);
    npy_state *npy = reader->state = km_alloc(&reader->arena, 1, sizeof *npy);
    KM_TRY(km_arena_check(ctx, &reader->arena));
    km_input_skip(reader->input, start + length);
    KM_TRY(parse_header(ctx, name, header, reader->parameters->is_label_file, npy));
    char size[KM_NUMBER_SIZE];
    const double needed = (double)km_max(16, npy->size) * (double)npy->rows * (double)npy->columns;
    if ((!reader->streaming || npy->by_columns) && (needed > (double)km_host_memory() || npy->rows > KM_MAX_ROWS))
        return km_fail(ctx, KM_EMEMORY, "%s: %zu x %zu numbers need %s of memory; use fewer rows", name, npy->rows,
                       npy->columns, km_format_bytes(needed, size));
    if (npy->rows && npy->columns <= KM_MAX_COLUMNS) /* before naming columns that the header may have overstated */
        KM_TRY(need(ctx, reader, npy->columns * npy->size, &bytes));
    reader->data->heading.binary = !holds_text(npy);
    return km_data_set_columns(ctx, reader->data, npy->columns, NULL, 0);
}

/* Zeros pad each cell to the array's width. */
static km_status decode_text_row(km_context *ctx, km_data *data, const npy_state *npy, const char *bytes, size_t step)
{
    KM_SCRATCH(scratch);
    km_buffer cells = {.arena = &scratch};
    uint32_t *starts = km_alloc(&scratch, npy->columns, sizeof *starts);
    for (size_t c = 0; c < npy->columns && starts; c++, bytes += step) {
        starts[c] = (uint32_t)cells.length;
        if (npy->kind == 'S')
            km_append_bytes(&cells, bytes, strnlen(bytes, npy->size));
        for (size_t at = 0; npy->kind == 'U' && at < npy->size && read_bits(bytes + at, 4, false); at += 4)
            km_append_symbol(&cells, (uint32_t)read_bits(bytes + at, 4, npy->big_endian));
        km_append_bytes(&cells, "", 1);
    }
    KM_TRY(km_arena_check(ctx, &scratch));
    return km_data_add_row(ctx, data, &(km_record){cells.text, cells.length, npy->columns, starts}, data->rows + 1);
}

static km_precision exact_precision(const npy_state *npy)
{
    return npy->size < sizeof(float) || (npy->size == sizeof(float) && npy->kind == 'f') ? KM_SINGLE : KM_DOUBLE;
}

/* Room for one row on its way to the table. */
typedef struct {
    char *swapped;
    double *numbers;
    bool finite; /* whether all have been */
} row_decoder;

static void convert_row(row_decoder *decoder, const npy_state *npy, const char *bytes, size_t step, void *out)
{
    const km_cell_type type = {npy->kind == 'f'   ? KM_CELLS_FLOAT
                               : npy->kind == 'i' ? KM_CELLS_SIGNED
                                                  : KM_CELLS_UNSIGNED,
                               npy->size};
    const size_t count = npy->columns;
    const bool narrows = exact_precision(npy) == KM_SINGLE;
    double *numbers = narrows ? decoder->numbers : out;
    for (size_t c = 0; npy->big_endian && c < count; c++)
        memcpy(decoder->swapped + c * npy->size, &(uint64_t){read_bits(bytes + c * step, npy->size, true)}, npy->size);
    km_decode_numbers(&type, npy->big_endian ? decoder->swapped : bytes, npy->big_endian ? npy->size : step, count,
                      numbers);
    if (narrows)
        for (size_t c = 0; c < count; c++)
            ((float *)out)[c] = (float)numbers[c];
}

static km_status decode_row(km_context *ctx, km_data *data, row_decoder *decoder, const npy_state *npy,
                            const char *bytes, size_t step)
{
    km_dense_columns *dense = &data->dense;
    const size_t row = data->rows, size = km_real_size(dense->precision), row_bytes = dense->count * size;
    if (!km_reserve(&dense->arena, &dense->values, row + 1, row_bytes) ||
        !KM_RESERVE(&data->arena, data->lines, row + 1) || !KM_RESERVE(&data->arena, data->faults, row + 1))
        return km_out_of_memory(ctx);
    void *out = (char *)dense->values + data->rows++ * row_bytes;
    data->lines[row] = data->first_row + row + 1;
    data->faults[row] = NULL;
    if (npy->kind == 'f' && !npy->big_endian && npy->size == size && step == size)
        memcpy(out, bytes, row_bytes);
    else
        convert_row(decoder, npy, bytes, step, out);
    if (npy->kind == 'f')
        decoder->finite &=
            size == sizeof(float) ? km_all_finite_floats(out, dense->count) : km_all_finite(out, dense->count);
    return KM_OK;
}

static km_status decode_rows(km_context *ctx, km_reader *reader, size_t count)
{
    KM_SCRATCH(scratch);
    const npy_state *npy = reader->state;
    km_data *data = reader->data;
    const size_t row_bytes = npy->columns * npy->size, step = npy->by_columns ? npy->rows * npy->size : npy->size;
    row_decoder decoder = {km_alloc_raw(&scratch, npy->columns, sizeof(double)),
                           km_alloc_raw(&scratch, npy->columns, sizeof(double)), true};
    km_span bytes;
    KM_TRY(km_arena_check(ctx, &scratch));
    KM_TRY(need(ctx, reader, npy->by_columns ? npy->rows * row_bytes : 0, &bytes));
    if (count && !holds_text(npy) && !reader->skipping) { /* the header may overstate the count */
        km_dense_columns *dense = &data->dense;
        *dense = (km_dense_columns){.count = npy->columns, exact_precision(npy)};
        if (!km_reserve(&dense->arena, &dense->values, km_min(count, km_input_size(reader->input) / row_bytes),
                        dense->count * km_real_size(dense->precision)))
            return km_out_of_memory(ctx);
    }
    for (size_t i = 0; i < count; i++) {
        if (!npy->by_columns)
            KM_TRY(need(ctx, reader, row_bytes, &bytes));
        const char *row = npy->by_columns ? bytes.text + (data->first_row + i) * npy->size : bytes.text;
        if (reader->skipping)
            reader->skipped.rows++;
        else if (holds_text(npy))
            KM_TRY(decode_text_row(ctx, data, npy, row, step));
        else
            KM_TRY(decode_row(ctx, data, &decoder, npy, row, step));
        if (!npy->by_columns)
            km_input_skip(reader->input, row_bytes);
    }
    if (holds_text(npy))
        return km_data_convert(ctx, data);
    return decoder.finite ? KM_OK : km_data_make_editable(ctx, data);
}

static km_status read_rows(km_context *ctx, km_reader *reader)
{
    const npy_state *npy = reader->state;
    km_data *data = reader->data;
    const size_t row_bytes = npy->columns * npy->size, piece = reader->limits.bytes / km_row_bytes(&data->heading) + 1;
    const size_t count =
        km_min(npy->rows - data->first_row, reader->streaming ? km_min(piece, reader->limits.rows) : SIZE_MAX);
    km_span bytes;
    KM_TRY(decode_rows(ctx, reader, count));
    /* Read to the end of the input, so that gzip's checksum is verified. */
    const size_t held = npy->by_columns ? npy->rows * row_bytes : 0;
    reader->cut = data->first_row + count < npy->rows;
    if (reader->cut)
        return KM_OK;
    KM_TRY(km_input_peek(ctx, reader->input, held + 1, &bytes));
    return bytes.length > held ? km_fail(ctx, KM_EDATA, "%s: more bytes follow the array; save one array to a file",
                                         data->heading.source)
                               : KM_OK;
}

const km_format km_format_npy = {"npy", recognise, open_npy, read_rows, NULL};

void km_npy_write_header(FILE *stream, size_t rows, size_t columns)
{
    enum { LENGTH = 128 - 10 }; /* the values start at a multiple of 64 */
    char dict[LENGTH];
    snprintf(dict, sizeof dict, "{'descr': '<f8', 'fortran_order': False, 'shape': (%zu, %zu), }", rows, columns);
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, LENGTH, 0, LENGTH - 1, dict);
}
