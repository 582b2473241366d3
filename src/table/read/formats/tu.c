/* A TU Dortmund graph folder, as a table with a label, a graph and any attributes of it in each row. Edges are
 * undirected. */
#include "base/random.h"
#include "io/cell.h"
#include "table/read/graph_list.h"
#include "table/read/reader.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t"

typedef struct {
    km_context *ctx;
    km_arena *arena;
    const char *folder;
    const km_read_parameters *parameters;
} source;

/* One file of the folder. `name` is NULL if there is none. */
typedef struct {
    const char *name;
    size_t count;
    const char **lines; /* those that are not blank */
    size_t *numbers;    /* of those lines, from 1 */
} tu_file;

/* Finds the files NAME_ending.txt, which may be gzipped. Free `found` unless this fails. */
static km_status list_parts(const source *in, const char *ending, glob_t *found)
{
    km_buffer pattern = {.arena = in->arena};
    for (const char *c = in->folder; *c; c++)
        km_append(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    km_append(&pattern, "%s*_%s.txt*", pattern.length && pattern.text[pattern.length - 1] == '/' ? "" : "/", ending);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    if (glob(pattern.text, 0, NULL, found))
        found->gl_pathc = 0;
    return KM_OK;
}

static km_status find_part(const source *in, const char *ending, tu_file *file)
{
    glob_t found;
    KM_TRY(list_parts(in, ending, &found));
    const size_t count = found.gl_pathc;
    *file = (tu_file){.name = count ? km_copy_text(in->arena, found.gl_pathv[0]) : NULL};
    globfree(&found);
    if (count > 1)
        return km_fail(in->ctx, KM_EDATA, "%s has %zu files named like NAME_%s.txt; keep one", in->folder, count,
                       ending);
    return km_arena_check(in->ctx, in->arena);
}

static km_status read_part(const source *in, const char *ending, bool required, tu_file *file)
{
    KM_INPUT(input);
    KM_TRY(find_part(in, ending, file));
    if (!file->name)
        return required ? km_fail(in->ctx, KM_EDATA, "%s is not a TU graph folder: it has no NAME_%s.txt", in->folder,
                                  ending)
                        : KM_OK;
    KM_TRY(km_input_open(in->ctx, (km_file){file->name}, in->parameters->encoding, &input));
    km_span bytes;
    KM_TRY(km_input_peek(in->ctx, input, SIZE_MAX, &bytes));
    char *text = km_clone_text(in->arena, bytes.text, bytes.length);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    if (strlen(text) < bytes.length)
        return km_fail(in->ctx, KM_EDATA, "%s has a zero byte; if it is UTF-16, give --encoding utf-16", file->name);
    const size_t mark = strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    km_span rest = {text + mark, bytes.length - mark};
    for (size_t number = 1; rest.length; number++) {
        const km_span line = km_trim(km_take_line(&rest));
        if (!line.length)
            continue;
        if (!KM_RESERVE(in->arena, file->lines, file->count + 1) ||
            !KM_RESERVE(in->arena, file->numbers, file->count + 1))
            return km_out_of_memory(in->ctx);
        text[line.text + line.length - text] = '\0';
        file->numbers[file->count] = number;
        file->lines[file->count++] = line.text;
    }
    return KM_OK;
}

static size_t count_fields(const char *line)
{
    size_t count = 0;
    for (; *line; count++) {
        line += strcspn(line, SEPARATORS);
        line += strspn(line, SEPARATORS);
    }
    return count;
}

/* Each line must hold `width` whole numbers from `least` to `most`. They are stored as offsets from `least`. */
static km_status parse_part(const source *in, const tu_file *file, size_t width, double least, double most,
                            uint32_t **items)
{
    KM_C_LOCALE;
    *items = km_alloc(in->arena, file->count, width * sizeof **items);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    for (size_t i = 0; i < file->count; i++) {
        const char *text = file->lines[i];
        for (size_t k = 0; k < width; k++) {
            const char *start = text + strspn(text, k ? SEPARATORS : "");
            const double value = km_scan_number(start, &text);
            char wanted[2 * KM_NUMBER_SIZE] = "a whole number";
            if (!(value >= least && value <= most) || value != floor(value) || text == start ||
                (k + 1 == width && *text)) {
                if (width > 1)
                    snprintf(wanted, sizeof wanted, "%zu whole numbers", width);
                return km_fail(in->ctx, KM_EDATA, "%s:%zu: \"%.60s\" is not %s from %.0f to %.0f", file->name,
                               file->numbers[i], file->lines[i], wanted, least, most);
            }
            (*items)[i * width + k] = (uint32_t)(value - least);
        }
    }
    return KM_OK;
}

/* Several columns make one label. It is a hash of them, and not a count, so that two folders agree on it. */
static km_status parse_labels(const source *in, const tu_file *file, uint32_t **labels)
{
    const size_t width = file->count ? count_fields(file->lines[0]) : 1;
    KM_TRY(parse_part(in, file, width, INT32_MIN, INT32_MAX, labels));
    for (size_t v = 0; v < file->count && width > 1; v++) {
        uint64_t hash = 0;
        for (size_t k = 0; k < width; k++)
            hash = km_mix(hash + 1 + (*labels)[v * width + k]);
        (*labels)[v] = (uint32_t)(hash >> 32);
    }
    return KM_OK;
}

/* The graphs' attributes, as the cells of each line in turn. */
static km_status split_attributes(const source *in, const tu_file *file, size_t width, const char ***cells)
{
    KM_C_LOCALE;
    for (size_t i = 0; i < file->count; i++) {
        const char *text = file->lines[i];
        if (count_fields(text) != width)
            return km_fail(in->ctx, KM_EDATA, "%s:%zu: %zu values, but the first line has %zu", file->name,
                           file->numbers[i], count_fields(text), width);
        for (size_t k = i * width; k < (i + 1) * width; k++, text += strspn(text, SEPARATORS)) {
            const size_t length = strcspn(text, SEPARATORS);
            const char *cell = km_clone_text(in->arena, text, length);
            if (!cell || !KM_RESERVE(in->arena, *cells, k + 1))
                return km_out_of_memory(in->ctx);
            if (isnan(km_cell_number(cell, false)) && !km_cell_missing(cell))
                return km_fail(in->ctx, KM_EDATA, "%s:%zu: \"%.60s\" is not a finite number", file->name,
                               file->numbers[i], cell);
            (*cells)[k] = cell;
            text += length;
        }
    }
    return KM_OK;
}

typedef struct {
    tu_file graph_labels, attributes;
    const char **attribute_cells;
    size_t graphs;
    size_t nodes, edges;
    uint32_t *owners, *labels, *ends, *edge_labels; /* as in km_graph_list */
} tu_folder;

static km_status read_nodes(const source *in, tu_folder *all, size_t *count)
{
    tu_file indicator, labels;
    KM_TRY(read_part(in, "graph_indicator", true, &indicator));
    KM_TRY(read_part(in, "node_labels", false, &labels));
    *count = indicator.count;
    all->graphs = all->graph_labels.count;
    if (all->graph_labels.name && !all->graphs && *count)
        return km_fail(in->ctx, KM_EDATA, "%s is empty; give each graph a label, or remove the file",
                       all->graph_labels.name);
    KM_TRY(parse_part(in, &indicator, 1, 1, (double)(all->graph_labels.name ? all->graphs : *count), &all->owners));
    for (size_t v = 0; v < *count; v++)
        all->graphs = km_max(all->graphs, all->owners[v] + 1);
    if (labels.name && labels.count != *count)
        return km_fail(in->ctx, KM_EDATA, "%s has %zu labels, but there are %zu nodes", labels.name, labels.count,
                       *count);
    if (labels.name)
        return parse_labels(in, &labels, &all->labels);
    km_note(in->ctx, "%s has no NAME_node_labels.txt, so all nodes get one label", in->folder);
    all->labels = km_alloc(in->arena, *count, sizeof *all->labels);
    return km_arena_check(in->ctx, in->arena);
}

static km_status read_collection(const source *in, tu_folder *all)
{
    tu_file edges;
    size_t count = 0;
    KM_TRY(read_nodes(in, all, &count));
    KM_TRY(read_part(in, "A", true, &edges));
    KM_TRY(parse_part(in, &edges, 2, 1, (double)count, &all->ends));
    for (size_t e = 0; e < edges.count; e++)
        if (all->owners[all->ends[2 * e]] != all->owners[all->ends[2 * e + 1]])
            return km_fail(in->ctx, KM_EDATA, "%s:%zu: the edge joins nodes of two graphs", edges.name,
                           edges.numbers[e]);
    all->nodes = count;
    all->edges = edges.count;
    return KM_OK;
}

static km_status read_edge_labels(const source *in, tu_folder *all)
{
    tu_file labels;
    KM_TRY(read_part(in, "edge_labels", false, &labels));
    if (labels.name && labels.count != all->edges)
        return km_fail(in->ctx, KM_EDATA, "%s has %zu labels, but NAME_A.txt has %zu edges", labels.name, labels.count,
                       all->edges);
    return labels.name ? parse_labels(in, &labels, &all->edge_labels) : KM_OK;
}

/* Most kernels never read them, so a fault in them is kept for one that does. */
static km_status try_edge_labels(const source *in, tu_folder *all, km_data *data)
{
    const km_status status = read_edge_labels(in, all);
    if (status != KM_EDATA && status != KM_ESYSTEM)
        return status;
    all->edge_labels = NULL;
    data->heading.edge_fault = km_copy_text(&data->heading_arena, km_context_error(in->ctx));
    return km_arena_check(in->ctx, &data->heading_arena);
}

/* Whether edge labels are used is known only with the kernel. */
static km_status note_unused_files(const source *in, km_data *data)
{
    static const char *const used[] = {"_A.txt", "_graph_indicator.txt", "_graph_labels.txt", "_node_labels.txt",
                                       "_graph_attributes.txt"};
    glob_t found;
    KM_TRY(list_parts(in, "*", &found));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        bool is_used = strcasestr(name, "readme");
        for (size_t k = 0; k < KM_COUNT(used); k++)
            is_used |= strstr(name, used[k]) != NULL;
        if (!is_used && strstr(name, "_edge_labels.txt"))
            data->heading.edge_file = km_copy_text(&data->heading_arena, found.gl_pathv[i]);
        else if (!is_used)
            km_note(in->ctx, "%s is not used: a graph kernel sees only the edges, and the labels of nodes and edges",
                    found.gl_pathv[i]);
    }
    globfree(&found);
    return km_arena_check(in->ctx, &data->heading_arena);
}

/* Attributes are the targets where there are no labels. */
static km_status set_columns(const source *in, tu_folder *all, km_data *data)
{
    km_heading *heading = &data->heading;
    const tu_file *file = &all->attributes;
    const size_t width = file->count ? count_fields(file->lines[0]) : 0;
    KM_TRY(split_attributes(in, file, width, &all->attribute_cells));
    KM_TRY(km_data_set_graph_columns(in->ctx, data, width));
    for (size_t c = 0; c < heading->columns && width && !all->graph_labels.name; c++)
        if (heading->parts[c])
            heading->parts[c] = c < heading->columns - width ? KM_PART_ASIDE : KM_PART_TARGET;
    return KM_OK;
}

static km_status open_folder(km_context *ctx, km_reader *reader)
{
    const source in = {ctx, &reader->arena, reader->data->heading.source, reader->parameters};
    tu_folder *all = reader->state = km_alloc(in.arena, 1, sizeof *all);
    KM_TRY(km_arena_check(ctx, in.arena));
    KM_TRY(read_part(&in, "graph_labels", false, &all->graph_labels));
    KM_TRY(read_part(&in, "graph_attributes", false, &all->attributes));
    KM_TRY(set_columns(&in, all, reader->data));
    const km_heading *heading = &reader->data->heading;
    if (heading->added && all->graph_labels.name && !in.parameters->target && !reader->expected)
        km_note(ctx, "%s is not used, as there are labels; --target %s fits it", all->attributes.name,
                heading->names[heading->columns - heading->added]);
    return note_unused_files(&in, reader->data);
}

/* The whole folder is read as the first piece. */
static km_status read_graphs(km_context *ctx, km_reader *reader)
{
    KM_SCRATCH(scratch);
    tu_folder all = *(const tu_folder *)reader->state;
    if (reader->data->first_row)
        return KM_OK;
    const source in = {ctx, &scratch, reader->data->heading.source, reader->parameters};
    KM_TRY(read_collection(&in, &all));
    KM_TRY(try_edge_labels(&in, &all, reader->data));
    if (all.attributes.count && all.attributes.count != all.graphs)
        return km_fail(ctx, KM_EDATA, "%s has %zu lines, but there are %zu graphs", all.attributes.name,
                       all.attributes.count, all.graphs);
    const km_graph_list list = {.graphs = all.graphs,
                                .nodes = all.nodes,
                                .edges = all.edges,
                                .classes = all.graph_labels.lines,
                                .owners = all.owners,
                                .labels = all.labels,
                                .ends = all.ends,
                                .attributes = all.attribute_cells,
                                .edge_labels = all.edge_labels};
    return km_data_add_graphs(ctx, &list, reader->data);
}

const km_format km_format_tu = {"tu", NULL, open_folder, read_graphs, NULL};
