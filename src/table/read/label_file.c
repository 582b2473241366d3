#include "table/read/label_file.h"

#include "table/read/formats/fasta.h"
#include "table/schema/infer.h"

#include <math.h>
#include <string.h>

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const km_reader *data;
    const km_read_parameters *parameters;
    km_label_file *labels;
} opening;

/* How many places a file has. Empty rows at its end may be a spreadsheet's leftovers, so they count only in `most`. */
typedef struct {
    size_t least, most;
} place_count;

static bool place_counts_agree(place_count a, place_count b)
{
    return km_max(a.least, b.least) <= km_min(a.most, b.most);
}

/* The place of a row, from 0. Rows must be asked for in rising order. */
static size_t place_of_row(km_places *places, size_t row)
{
    const km_reader *reader = places->reader;
    for (; places->empty_seen < reader->empty_count; places->empty_seen++) {
        const km_empty_row empty = reader->empty_rows[places->empty_seen];
        if (empty.rows_above > row)
            break;
        places->empty_counted += empty.rows_above >= places->header &&
                                 places->counting >= (empty.blank ? KM_COUNT_BLANK_LINES : KM_COUNT_EMPTY_CELLS);
    }
    return row - places->header + places->empty_counted;
}

static place_count count_places(km_places places, size_t rows)
{
    const size_t least = rows > places.header ? place_of_row(&places, rows - 1) + 1 : 0;
    if (places.counting == KM_COUNT_BLANK_LINES) /* but not at the end, where editors leave them */
        places.counting = KM_COUNT_EMPTY_CELLS;
    return (place_count){least, place_of_row(&places, rows)};
}

static bool has_only(km_span line, const char *characters)
{
    return strspn(line.text, characters) >= line.length;
}

static bool first_word_recurs(km_span line, km_span rest)
{
    const size_t length = strcspn(line.text, " ") + 1;
    while (rest.length)
        if (!strncmp(km_trim(km_take_line(&rest)).text, line.text, length))
            return true;
    return false;
}

/* The lines above the first label. */
static size_t count_comments(km_span text)
{
    size_t count = 0;
    while (text.length && !strncmp(km_take_line(&text).text, "# ", 2))
        count++;
    return count;
}

/* Whether each line is one label, which may then have spaces, or be a list such as libsvm's 1,3. */
static bool is_plain_list(const opening *in, km_span text)
{
    const km_heading *data = &in->data->data->heading;
    const bool decimal_comma = in->parameters->decimal && *in->parameters->decimal == ',';
    km_span line = {"", 0};
    while (text.length && (!line.length || !strncmp(line.text, "# ", 2)))
        line = km_trim(km_take_line(&text));
    if (strcspn(line.text, decimal_comma || data->decimal_comma ? ";\t" : ",;\t") < line.length)
        return data->sparse && has_only(line, "0123456789,");
    if (!memchr(line.text, ' ', line.length))
        return true;
    return !has_only(line, "0123456789+-.eE ") && !(data->fasta && !first_word_recurs(line, text));
}

/* The bytes are read first, since how to split them depends on the first line and a pipe can be read only once. */
static km_status read_table(const opening *in, bool *plain)
{
    KM_INPUT(input);
    km_span text;
    const km_file file = {in->parameters->labels};
    KM_TRY(km_input_open(in->ctx, file, NULL, &input));
    KM_TRY(km_input_peek(in->ctx, input, SIZE_MAX, &text));
    const bool npy = km_format_npy.recognise(text, NULL);
    *plain = !npy && is_plain_list(in, text);
    const km_read_parameters own = {.encoding = npy ? NULL : in->parameters->encoding,
                                    .separator = *plain ? "\t" : NULL,
                                    .decimal = in->parameters->decimal,
                                    .skip = *plain ? count_comments(text) : KM_UNSET,
                                    .no_header = *plain,
                                    .is_label_file = true,
                                    .pairs_rows = true};
    const km_read_parameters *lasting = km_clone(in->arena, &own, 1, sizeof own);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    KM_MUTE(in->ctx); /* its notes would name options that are for the data */
    const km_file bytes = {.name = km_file_name(file), .bytes = text.text, .size = text.length};
    KM_TRY(km_reader_start(in->ctx, bytes, lasting, NULL, false, &in->labels->reader));
    KM_TRY(km_reader_next(in->ctx, in->labels->reader, &in->labels->table));
    if (!in->labels->table)
        return km_fail(in->ctx, KM_EDATA, "%s has no labels", bytes.name);
    return km_data_check(in->ctx, in->labels->table);
}

/* A list's first line may be a header if it is a word that is no other line's label. */
static bool may_start_with_header(const opening *in)
{
    const km_data *table = in->labels->table;
    const km_schema *model = in->data->expected;
    const char *first = km_data_cell(table, 0, 0, NULL);
    if (!isnan(km_data_number(table, 0, 0)) || km_data_missing(table, 0, 0) ||
        (model && km_levels_find(&model->classes, first, NAN) != KM_NONE))
        return false;
    for (size_t row = 1; row < table->rows; row++)
        if (!strcmp(km_data_cell(table, row, 0, NULL), first))
            return false;
    return true;
}

/* Whether the lines after the first have several labels, and none just once. The first is then surely no label. */
static bool later_labels_all_recur(km_arena *arena, const km_data *table)
{
    km_dictionary seen = {0}, repeated = {0};
    for (size_t row = 1; row < table->rows; row++) {
        const char *label = km_data_cell(table, row, 0, NULL);
        const bool known = km_dictionary_find(&seen, label, strlen(label)) != KM_NONE;
        if (!km_data_missing(table, row, 0))
            km_dictionary_add(arena, known ? &repeated : &seen, label, strlen(label));
    }
    return seen.count > 1 && repeated.count == seen.count;
}

static bool counts_agree(const km_label_file *labels, size_t data_rows)
{
    return place_counts_agree(count_places(labels->data_places, data_rows),
                              count_places(labels->label_places, labels->table->rows));
}

static void count_in_this_way(const opening *in, km_counting counting, size_t header)
{
    in->labels->first = header;
    in->labels->next = header;
    in->labels->data_places = (km_places){in->data, counting};
    /* Among labels, a row of empty cells is always a gap. */
    in->labels->label_places = (km_places){in->labels->reader, counting ? counting : KM_COUNT_EMPTY_CELLS, header};
}

/* Takes the first way of counting by which the files agree, from the one that counts the most. Streamed data has no
 * count yet. */
static void choose_counting(const opening *in, bool plain)
{
    const bool header = plain && may_start_with_header(in);
    const bool or_label = header && !later_labels_all_recur(in->arena, in->labels->table);
    for (size_t doubted = 0; doubted <= or_label && !in->data->streaming; doubted++)
        for (int counting = KM_COUNT_BLANK_LINES; counting >= 0; counting--) {
            count_in_this_way(in, (km_counting)counting, header && !doubted);
            if (counts_agree(in->labels, in->data->data->rows))
                return;
        }
    count_in_this_way(in, KM_COUNT_EMPTY_CELLS, header);
}

static bool has_words(const km_data *table, size_t column)
{
    for (size_t row = 0; row < table->rows; row++)
        if (isnan(km_data_number(table, row, column)) && !km_data_missing(table, row, column))
            return true;
    return false;
}

/* The data's column that holds the same as one of the labels' table, or KM_NONE. */
static uint32_t shared_column(const opening *in, size_t column)
{
    const km_heading *own = &in->labels->table->heading, *data = &in->data->data->heading;
    const uint32_t found = own->named && data->named ? km_heading_find(in->arena, data, own->names[column]) : KM_NONE;
    if (found != KM_NONE)
        return data->parts[found] == KM_PART_TARGET || data->sparse ? KM_NONE : found;
    return data->fasta && !column && own->columns > 1 && has_words(in->labels->table, 0) ? KM_FASTA_ID : KM_NONE;
}

static void choose_by_name(const opening *in, km_column_list *chosen)
{
    const km_heading *own = &in->labels->table->heading;
    const km_schema *model = in->data->expected;
    for (size_t t = 0; model && model->named && t < model->targets; t++) {
        const char *name = model->columns[km_schema_find_role(model, KM_ROLE_TARGET, t)].name;
        const uint32_t found = km_heading_find(in->arena, own, name);
        if (found != KM_NONE && chosen->count < own->columns)
            chosen->columns[chosen->count++] = found;
    }
    for (uint32_t c = 0; c < own->columns && !chosen->count; c++)
        if (km_names_target(own->names[c]))
            chosen->columns[chosen->count++] = c;
}

/* Several columns of numbers are all targets. With any text, the last column is, as in a table. */
static km_status choose_targets(const opening *in)
{
    const km_data *table = in->labels->table;
    const size_t columns = table->heading.columns;
    km_column_list *chosen = &in->labels->targets;
    if (in->parameters->target && !in->labels->first)
        return km_data_choose(in->ctx, in->arena, table, in->parameters->target, chosen);
    *chosen = (km_column_list){0, km_alloc(in->arena, columns, sizeof(uint32_t))};
    KM_TRY(km_arena_check(in->ctx, in->arena));
    choose_by_name(in, chosen);
    if (chosen->count)
        return KM_OK;
    bool words = false;
    for (uint32_t c = 0; c < columns; c++)
        if (c + 1 == columns ? !chosen->count || shared_column(in, c) == KM_NONE
                             : shared_column(in, c) == KM_NONE && !km_is_identifier(table, c)) {
            chosen->columns[chosen->count++] = c;
            words = words || has_words(table, c);
        }
    if (words)
        *chosen = (km_column_list){1, chosen->columns + chosen->count - 1};
    if (chosen->count == 1 && columns > 1 && !in->data->expected)
        km_note(in->ctx, "the labels are column \"%.60s\" of %s (--target overrides)",
                table->heading.names[chosen->columns[0]], table->heading.source);
    return KM_OK;
}

/* For a model, the targets take its names, so that none can be mistaken for one of its features. */
static km_status name_targets(const opening *in)
{
    km_label_file *labels = in->labels;
    const km_schema *model = in->data->expected;
    const km_heading *own = &labels->table->heading;
    const size_t count = labels->targets.count;
    if (model && !model->sparse && model->targets && model->targets != count)
        return km_fail(in->ctx, KM_EDATA, "%s has %zu column%s of labels, but the model has %zu", own->source, count,
                       count == 1 ? "" : "s", model->targets);
    labels->names = km_alloc(in->arena, count, sizeof *labels->names);
    for (size_t t = 0; t < count && labels->names; t++) {
        km_buffer numbered = {.arena = in->arena};
        const char *given = own->named ? own->names[labels->targets.columns[t]] : "";
        km_append(&numbered, "label%zu", t + 1);
        if (model && model->named && model->targets == count)
            labels->names[t] = model->columns[km_schema_find_role(model, KM_ROLE_TARGET, t)].name;
        else if (labels->first)
            labels->names[t] = km_data_cell(labels->table, 0, 0, NULL);
        else
            labels->names[t] = *given ? given : count > 1 ? numbered.text : "label";
    }
    return km_arena_check(in->ctx, in->arena);
}

static bool is_target(const km_label_file *labels, size_t column)
{
    for (size_t t = 0; t < labels->targets.count; t++)
        if (labels->targets.columns[t] == column)
            return true;
    return false;
}

static km_status find_key(const opening *in)
{
    km_label_file *labels = in->labels;
    const km_data *table = labels->table;
    for (size_t c = 0; c < table->heading.columns && labels->data_key == KM_NONE; c++) {
        const uint32_t shared = is_target(labels, c) ? KM_NONE : shared_column(in, c);
        if (shared == KM_NONE)
            continue;
        labels->keys = (km_levels){0};
        for (size_t row = 0; row < table->rows && labels->keys.count == row; row++) {
            km_levels_add(in->arena, &labels->keys, KM_CELL(table, row, c), km_data_number(table, row, c));
        }
        const bool distinct = labels->keys.count == table->rows;
        labels->data_key = distinct ? shared : KM_NONE;
        km_note(in->ctx,
                distinct ? "the labels of %s are matched to the rows by \"%.60s\""
                         : "the labels of %s are not matched to the rows by \"%.60s\", whose values repeat",
                table->heading.source, in->data->data->heading.names[shared]);
    }
    return km_arena_check(in->ctx, in->arena);
}

km_status km_label_file_open(km_context *ctx, km_arena *arena, const km_reader *data,
                             const km_read_parameters *parameters, km_label_file *labels)
{
    const opening in = {ctx, arena, data, parameters, labels};
    bool plain = false;
    labels->data_key = KM_NONE;
    KM_TRY(read_table(&in, &plain));
    choose_counting(&in, plain);
    KM_TRY(choose_targets(&in));
    KM_TRY(name_targets(&in));
    KM_TRY(find_key(&in));
    const bool counted = !data->streaming && labels->data_key == KM_NONE;
    return counted ? km_label_file_check(ctx, labels, &data->data->heading, data->data->rows) : KM_OK;
}

km_status km_label_file_find(km_context *ctx, km_label_file *labels, const km_data *data, size_t row, size_t *found)
{
    const km_data *table = labels->table;
    if (labels->data_key != KM_NONE) {
        *found = km_levels_find_cell(&labels->keys, data, row, labels->data_key);
        labels->matched += *found != KM_NONE;
        return KM_OK;
    }
    const size_t place = place_of_row(&labels->data_places, data->first_row + row);
    for (; labels->next < table->rows; labels->next++) {
        const size_t label_place = place_of_row(&labels->label_places, labels->next);
        *found = label_place == place ? labels->next : KM_NONE;
        if (label_place >= place)
            return KM_OK;
    }
    const size_t count = count_places(labels->label_places, table->rows).most;
    *found = KM_NONE;
    if (place < count)
        return KM_OK;
    return km_fail(ctx, KM_EDATA, "%s has %zu labels%s, but %s has more rows; each row needs one, in order",
                   table->heading.source, count, labels->first || table->heading.named ? " under its header" : "",
                   data->heading.source);
}

km_status km_label_file_check(km_context *ctx, const km_label_file *labels, const km_heading *data, size_t rows)
{
    const km_heading *own = &labels->table->heading;
    const bool has_header = labels->first || own->named;
    if (labels->data_key != KM_NONE)
        return labels->matched || !rows ? KM_OK
                                        : km_fail(ctx, KM_EDATA, "no \"%.60s\" of %s is in %s, so no row has a label",
                                                  data->names[labels->data_key], data->source, own->source);
    if (counts_agree(labels, rows))
        return KM_OK;
    const size_t count = count_places(labels->label_places, labels->table->rows).most;
    const size_t places = count_places(labels->data_places, rows).least;
    return km_fail(ctx, KM_EDATA, "%s has %zu labels%s, but %s has %zu rows; each row needs one, in order%s",
                   own->source, count, has_header ? " under its header" : "", data->source, places,
                   count == places + 1 && !has_header     ? "; if its first line is a header, make that \"label\""
                   : count + 1 == places && labels->first ? "; if its first line is a label, put a header above it"
                                                          : "");
}
