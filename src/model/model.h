/* km_model: a schema that turns rows into points, members that score those, and a decoder of the members' sum. */
#ifndef KM_MODEL_MODEL_H
#define KM_MODEL_MODEL_H

#include "io/output.h"
#include "model/fingerprint.h"
#include "model/scorer.h"
#include "model/uncertainty.h"

#include <jansson.h>

/* One kernel machine. */
typedef struct {
    const char *method, *kernel; /* the kernel has every parameter filled in */
    const char *basis;           /* NULL, or what takes its place between the stored points and others */
    bool approximate;            /* the stored points are landmarks or frequencies */
    bool rough;                  /* single precision was found to serve it */
    size_t embedding_count;
    km_embedding *embeddings; /* that the kernel names */
    km_points points;         /* the scorer's support is all of them */
    km_scorer scorer;
    double weight;
    const char *name;         /* NULL, or its kind among the members of --auto */
    const size_t *pair_steps; /* as in km_fitted; not saved */
} km_member;

/* The candidates that a search scored. */
typedef struct {
    size_t count, axes;
    const char **names; /* of the axes */
    double *values;     /* count x axes */
    double *scores;
} km_search_record;

struct km_model {
    km_arena arena;
    km_schema schema;
    size_t member_count;
    km_member
        *members; /* the first is the weightiest that stores points, and stands for the model where only one can */
    km_decoder decoder;
    double *feature_means;  /* NULL, or their means in training, where the stored points do not tell them */
    km_matrix common_means; /* likewise no rows, or one of sparse data: the indices that most rows had */
    km_uncertainty uncertainty;
    json_t *fit;             /* how it was fitted, for reports */
    km_search_record search; /* not saved */
    km_access access;        /* of the file that it was read from */

    km_fingerprint fingerprint; /* of the rows that the kernel was learned from */
};

/* How many have residuals of their own. */
static inline size_t km_uncertain_targets(const km_model *model)
{
    return model->decoder.rule == KM_RULE_VALUES ? model->decoder.outputs : 1;
}

static inline bool km_has_p_values(const km_model *model)
{
    return model->decoder.rule == KM_RULE_INLIER && model->uncertainty.residuals.count;
}

#define KM_STORED_POINTS " of the training data"

/* An empty model; and the end of filling it, which frees it unless `status` is KM_OK, and returns that. */
km_status km_model_create(km_context *ctx, km_model **model);
km_status km_model_finish(km_status status, km_model **model);
/* A zeroed one of weight 1; NULL if there is no memory. Earlier members may move. */
km_member *km_add_member(km_model *model);
/* The one that --member numbers from 1, or with KM_UNSET the first. */
km_status km_find_member(km_context *ctx, const km_model *model, size_t number, const km_member **member);

/* The model's schema, with the member's embeddings. */
km_schema km_member_schema(const km_model *model, const km_member *member);
/* Parses the member's basis, or else its kernel, and binds it to that. */
km_status km_member_kernel(km_context *ctx, km_arena *arena, const km_model *model, const km_member *member,
                           km_expression *kernel);
/* What is inconsistent in a model from a file, or NULL. One that passes is safe to predict with. */
const char *km_model_fault(const km_model *model);

#endif
