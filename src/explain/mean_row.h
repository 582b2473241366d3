/* The point that explanations start from: the mean row of the training data, as far as a model knows it.
 *
 * A number is at its training mean. A category's levels and a mark for gaps are at their shares, in training if the
 * model kept those, and else among its stored points. So is an index of sparse data that most of those points have, and
 * any other is 0, which keeps the row sparse. Strings and graphs are empty. */
#ifndef KM_EXPLAIN_MEAN_ROW_H
#define KM_EXPLAIN_MEAN_ROW_H

#include "model/model.h"

/* Keeps them if the model needs them: the members of one that is `learned`, and a linear head, may store no rows. */
km_status km_keep_feature_means(km_context *ctx, const km_points *training, bool learned, km_model *model);
/* For a model of borrowed arrays, whose columns nothing else has summarised. Of very many rows it reads a sample. */
km_status km_keep_column_means(km_context *ctx, const km_points *training, km_schema *schema);
km_status km_mean_row(km_context *ctx, km_arena *arena, const km_model *model, km_points *mean);
/* Gives it the numbers of the stored point that is nearest to it, of which there must be one. */
km_status km_move_to_nearest_stored(km_context *ctx, km_arena *arena, const km_model *model, km_points *mean);

#endif
