/* A TU Dortmund graph folder, as a table with a label and a graph in each row. Edges are undirected. */
#include "table/graph_list.h"
#include "table/reader.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
} part;

static km_status find_part(const source *in, const char *ending, part *file)
{
    km_buffer pattern = {.arena = in->arena};
    glob_t found;
    for (const char *c = in->folder; *c; c++)
        km_append(&pattern, strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    km_append(&pattern, "%s*_%s.txt*", pattern.length && pattern.text[pattern.length - 1] == '/' ? "" : "/", ending);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    const size_t count = glob(pattern.text, 0, NULL, &found) ? 0 : found.gl_pathc;
    *file = (part){.name = count ? km_clone_text(in->arena, found.gl_pathv[0], strlen(found.gl_pathv[0])) : NULL};
    globfree(&found);
    if (count > 1)
        return km_fail(in->ctx, KM_EDATA, "%s has %zu files named like NAME_%s.txt; keep one", in->folder, count,
                       ending);
    return km_arena_check(in->ctx, in->arena);
}

static km_status read_part(const source *in, const char *ending, bool required, part *file)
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

/* Each line must hold `width` whole numbers from `least` to `most`. They are stored as offsets from `least`. */
static km_status parse_part(const source *in, const part *file, size_t width, double least, double most,
                            uint32_t **items)
{
    KM_C_LOCALE;
    *items = km_alloc(in->arena, file->count, width * sizeof **items);
    KM_TRY(km_arena_check(in->ctx, in->arena));
    for (size_t i = 0; i < file->count; i++) {
        const char *text = file->lines[i];
        for (size_t k = 0; k < width; k++) {
            const double value = km_scan_number(text + strspn(text, k ? ", \t" : ""), &text);
            if (!(value >= least && value <= most) || value != floor(value) || (k + 1 == width && *text))
                return km_fail(in->ctx, KM_EDATA, "%s:%zu: \"%.60s\" is not %s from %.0f to %.0f", file->name,
                               file->numbers[i], file->lines[i], width == 1 ? "a whole number" : "two node numbers",
                               least, most);
            (*items)[i * width + k] = (uint32_t)(value - least);
        }
    }
    return KM_OK;
}

typedef struct {
    part graph_labels;
    size_t graphs;
    size_t nodes, edges;
    uint32_t *owners, *labels, *ends; /* as in km_graph_list */
} collection;

static km_status read_nodes(const source *in, collection *all, size_t *count)
{
    part indicator, labels;
    KM_TRY(read_part(in, "graph_indicator", true, &indicator));
    KM_TRY(read_part(in, "graph_labels", false, &all->graph_labels));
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
        return parse_part(in, &labels, 1, INT32_MIN, INT32_MAX, &all->labels);
    km_note(in->ctx, "%s has no NAME_node_labels.txt, so all nodes get one label", in->folder);
    all->labels = km_alloc(in->arena, *count, sizeof *all->labels);
    return km_arena_check(in->ctx, in->arena);
}

static km_status read_collection(const source *in, collection *all)
{
    part edges;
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

static km_status open_folder(km_context *ctx, km_reader *reader)
{
    return km_data_set_graph_columns(ctx, reader->data);
}

/* The whole folder is read as the first piece. */
static km_status read_graphs(km_context *ctx, km_reader *reader)
{
    KM_SCRATCH(scratch);
    collection all = {0};
    if (reader->data->first_row)
        return KM_OK;
    KM_TRY(read_collection(&(source){ctx, &scratch, reader->data->heading.source, reader->parameters}, &all));
    const km_graph_list list = {
        all.graphs, all.nodes,  all.edges, all.graph_labels.name ? (const char *const *)all.graph_labels.lines : NULL,
        all.owners, all.labels, all.ends};
    return km_data_add_graphs(ctx, &list, reader->data);
}

const km_format km_format_tu = {"tu", NULL, open_folder, read_graphs, NULL};
