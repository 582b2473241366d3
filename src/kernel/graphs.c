#include "base/cg.h"
#include "kernel/objects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static km_graph graph_at(const km_node *kernel, const km_points *points, size_t i)
{
    return km_graph_at(&points->objects[kernel->object->position], i);
}

static int compare_pairs(const void *a, const void *b)
{
    const int order = km_compare_indices(a, b);
    return order ? order : km_compare_indices((const uint32_t *)a + 1, (const uint32_t *)b + 1);
}

/* Each round names a node by its last name and its neighbours' sorted names, each perhaps paired with the label of the
 * edge to it. The features count the names. */
static void count_subtrees(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch, km_tally *tally)
{
    const km_graph graph = graph_at(kernel, points, i);
    uint32_t *names = km_clone(scratch, graph.labels, graph.nodes, sizeof *names);
    uint32_t *renamed = km_alloc(scratch, graph.nodes, sizeof *renamed);
    const bool paired = km_argument(kernel, 1) != 0 && graph.edge_labels;
    const size_t width = paired ? 2 : 1;
    uint32_t *key = km_alloc(scratch, width * graph.starts[graph.nodes] + 2, sizeof *key);
    for (uint32_t round = 0; round <= km_argument(kernel, 0) && !scratch->failed; round++) {
        for (size_t v = 0; v < graph.nodes; v++) {
            const size_t degree = round ? graph.starts[v + 1] - graph.starts[v] : 0;
            key[0] = round;
            key[1] = names[v];
            for (size_t k = 0; k < degree; k++) {
                key[2 + width * k] = names[graph.neighbours[graph.starts[v] + k]];
                if (paired)
                    key[3 + width * k] = graph.edge_labels[graph.starts[v] + k];
            }
            qsort(key + 2, degree, width * sizeof *key, paired ? compare_pairs : km_compare_indices);
            renamed[v] = km_tally_add(tally, key, 2 + width * degree);
        }
        memcpy(names, renamed, graph.nodes * sizeof *names);
    }
}

/* Counts (label, label, distance) over ordered pairs of distinct, connected nodes, by a search from each. */
static void count_paths(const km_node *kernel, const km_points *points, size_t i, km_arena *scratch, km_tally *tally)
{
    const km_graph graph = graph_at(kernel, points, i);
    uint32_t *distance = km_alloc(scratch, graph.nodes, sizeof *distance);
    uint32_t *queue = km_alloc(scratch, graph.nodes, sizeof *queue);
    for (uint32_t source = 0; source < graph.nodes && !scratch->failed; source++) {
        memset(distance, 0xff, graph.nodes * sizeof *distance);
        distance[queue[0] = source] = 0;
        for (size_t head = 0, tail = 1; head < tail; head++)
            for (size_t v = queue[head], k = graph.starts[v]; k < graph.starts[v + 1]; k++) {
                const uint32_t next = graph.neighbours[k];
                if (distance[next] != KM_NONE)
                    continue;
                distance[queue[tail++] = next] = distance[v] + 1;
                km_tally_add(tally, (const uint32_t[]){graph.labels[source], graph.labels[next], distance[next]}, 3);
            }
    }
}

typedef struct {
    km_graph g, h;
    double decay;
    double *row; /* work space, for each node of h */
} product_graph;

/* out = (I - decay A) in, where A is the product graph's, and a vector is a matrix with 0 where the labels differ. */
static km_status damp(const void *self, const double *in, double *out)
{
    const product_graph *graph = self;
    const km_graph g = graph->g, h = graph->h;
    double *row = graph->row;
    for (size_t u = 0; u < g.nodes; u++) {
        memset(row, 0, h.nodes * sizeof *row);
        for (size_t k = g.starts[u]; k < g.starts[u + 1]; k++)
            for (size_t v = 0; v < h.nodes; v++)
                row[v] += in[g.neighbours[k] * h.nodes + v];
        for (size_t v = 0; v < h.nodes; v++) {
            double sum = 0;
            if (g.labels[u] == h.labels[v])
                for (size_t k = h.starts[v]; k < h.starts[v + 1]; k++)
                    sum += row[h.neighbours[k]];
            out[u * h.nodes + v] = in[u * h.nodes + v] - graph->decay * sum;
        }
    }
    return KM_OK;
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

/* 1'(I - decay A)^-1 1, by conjugate gradients, whose steps add up to it. The walks' sum converges just when that
 * matrix is positive definite. If it is not, its lowest eigenvector has no negative entry (Perron), so is not
 * orthogonal to 1, and the iteration meets a direction without positive curvature. */
static double count_walks(const km_node *kernel, const km_points *x, size_t i, const km_points *z, size_t j,
                          km_arena *scratch)
{
    const km_graph g = graph_at(kernel, x, i), h = graph_at(kernel, z, j);
    const size_t size = g.nodes * h.nodes;
    double *work = km_alloc(scratch, 4 * size + h.nodes, sizeof *work), rz = 0, curvature = 0, total = 0;
    if (!work)
        return NAN;
    const product_graph graph = {g, h, km_argument(kernel, 0), work + 4 * size};
    km_cg cg = {.length = size,
                .nrhs = 1,
                .self = &graph,
                .multiply = damp,
                .x = work,
                .r = work + size,
                .p = work + 2 * size,
                .Ap = work + 3 * size,
                .rz = &rz,
                .curvatures = &curvature};
    for (size_t u = 0, k = 0; u < g.nodes; u++)
        for (size_t v = 0; v < h.nodes; v++, k++)
            cg.r[k] = g.labels[u] == h.labels[v];
    /* What the total still lacks is r'(I - decay A)^-1 r, of the order of the residual's square. */
    while (dot(cg.r, cg.r, size) > 1e-17 * total) {
        if (km_cg_step(&cg) != KM_OK || !(curvature > 1e-12 * dot(cg.p, cg.p, size)))
            return NAN;
        total += rz / curvature * rz;
    }
    return total;
}

const km_object_kernel km_weisfeiler_lehman = {KM_ROLE_GRAPH, .count = count_subtrees};
const km_object_kernel km_shortest_path = {KM_ROLE_GRAPH, .count = count_paths};
const km_object_kernel km_random_walk = {KM_ROLE_GRAPH, .entry = count_walks,
                                         .if_nan = "random_walk diverges there; lower its decay"};
