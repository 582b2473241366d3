
/* Recognises files that are often given as data by mistake. */
#include "table/read/reader.h"

#include <string.h>

enum { TAR_BLOCK = 512, TAR_MAGIC_AT = 257, ZIP_NAME_LENGTH_AT = 26, ZIP_NAME_AT = 30 };

static bool has_at(km_span bytes, size_t at, const char *magic)
{
    return at + strlen(magic) <= bytes.length && !memcmp(bytes.text + at, magic, strlen(magic));
}

/* The name of an archive's first member tells what wrote it. */
static const char *describe_zip(km_span bytes)
{
    static const char *const in_spreadsheets[] = {"[Content_Types].xml", "_rels/", "docProps/", "xl/", "mimetype"};
    if (bytes.length > ZIP_NAME_AT) {
        const unsigned char *length = (const unsigned char *)bytes.text + ZIP_NAME_LENGTH_AT;
        if (has_at(bytes, ZIP_NAME_AT + length[0] + 256 * (size_t)length[1] - strlen(".npy"), ".npy"))
            return "is an npz archive of NumPy arrays; unzip it, or save one array with numpy.save";
    }
    for (size_t i = 0; i < KM_COUNT(in_spreadsheets); i++)
        if (has_at(bytes, ZIP_NAME_AT, in_spreadsheets[i]))
            return "is a spreadsheet (xlsx, ods); save it as CSV";
    return "is a zip archive; unzip it, or if it is a spreadsheet, save it as CSV";
}

/* "BZh", the block size as a digit, and the mark of a block or of the end. */
static bool is_bzip2(km_span bytes)
{
    return has_at(bytes, 0, "BZh") && (has_at(bytes, 4, "1AY&SY") || has_at(bytes, 4, "\x17\x72\x45\x38\x50\x90"));
}

static const char *describe(km_span bytes, bool binary)
{
    static const struct {
        const char *magic, *problem;
    } foreign[] = {
        {"kernmach model ", "is a model, not data; DATA comes first, then MODEL"},
        {"svm_type ", "is a libsvm model, not data; DATA comes first, then MODEL"},
        {"\xff\xfe", "is UTF-16 text; give --encoding utf-16"},
        {"\xfe\xff", "is UTF-16 text; give --encoding utf-16"},
        {"\xd0\xcf\x11\xe0", "is a spreadsheet (xls); save it as CSV"},
        {"PAR1\x15", "is a Parquet file; save it as CSV"},
        {"\x89HDF\r\n", "is an HDF5 file; save it as CSV or npy"},
        {"\3757zXZ", "is packed with xz; pipe it through xzcat"},
        {"\x28\xb5\x2f\xfd", "is packed with zstd; pipe it through zstdcat"},
        {"7z\xbc\xaf\x27\x1c", "is a 7z archive; unpack it"},
    };
    if (binary && has_at(bytes, TAR_MAGIC_AT, "ustar"))
        return "is a tar archive; unpack it with tar -xf";
    if (has_at(bytes, 0, "PK\x03\x04"))
        return describe_zip(bytes);
    if (is_bzip2(bytes))
        return "is packed with bzip2; pipe it through bzcat";
    for (size_t i = 0; i < KM_COUNT(foreign); i++)
        if (has_at(bytes, 0, foreign[i].magic))
            return foreign[i].problem;
    return NULL;
}

km_status km_refuse_foreign(km_context *ctx, km_input *input)
{
    km_span bytes;
    KM_TRY(km_input_peek(ctx, input, 0, &bytes));
    if (km_format_npy.recognise(bytes, NULL))
        return KM_OK;
    /* A zero byte is an error in any other format, so waiting for more holds up no answer. */
    const bool binary = strlen(bytes.text) < bytes.length;
    KM_TRY(binary ? km_input_peek(ctx, input, TAR_BLOCK, &bytes) : KM_OK);
    const char *problem = describe(bytes, binary);
    return problem ? km_fail(ctx, KM_EDATA, "%s %s", km_input_name(input), problem) : KM_OK;
}
