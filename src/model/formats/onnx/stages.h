/* The stages of a model as parts of a graph: columns become points, members score those, and their sum is decoded.
 * All arithmetic is in double precision, since the coefficients of a kernel sum may be far larger than the sum. */
#ifndef KM_MODEL_FORMATS_ONNX_STAGES_H
#define KM_MODEL_FORMATS_ONNX_STAGES_H

#include "model/formats/onnx/operators.h"
#include "model/model.h"

/* The points to predict, a row for each. */
typedef struct {
    km_tensor features;
    uint32_t first_feature; /* the number of its first column */
    double rounding;        /* by which a feature may differ from the library's; 0 unless some are sines */
} km_onnx_points;

/* columns.c: adds the graph's inputs. */
km_onnx_points km_onnx_columns(km_onnx *g, const km_schema *schema);
/* categories.c: the km_column_width features of a vector of strings. */
km_tensor km_onnx_category(km_onnx *g, const km_schema *schema, const km_column *column, km_tensor cells);

/* embeddings.c: as km_embed. */
km_tensor km_onnx_embed(km_onnx *g, const km_embedding *embedding, km_onnx_points points);

/* scorers.c: a member's sums, a row for each point, before its weight. */
km_status km_onnx_member(km_context *ctx, km_onnx *g, const km_model *model, const km_member *member,
                         km_onnx_points points, km_tensor *sums);

/* decoder.c: adds the graph's outputs, under these names, from the members' weighted sum. */
void km_onnx_decoder(km_onnx *g, const km_model *model, km_tensor sums, km_tensor prediction, km_tensor probabilities);

/* pairs.c: the classes in the order in which they win ties; each class's votes; and the probabilities of three or more
 * classes, from those that the second of each pair wins. */
km_tensor km_onnx_tie_order(km_onnx *g, const km_decoder *decoder);
km_tensor km_onnx_votes(km_onnx *g, const km_decoder *decoder, km_tensor outputs);
km_tensor km_onnx_couple(km_onnx *g, const km_decoder *decoder, km_tensor second_wins);

#endif
