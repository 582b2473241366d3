/* The decoder turns a model's outputs into values, classes, labels or inliers, and into probabilities. An inlier is
 * class 1, and an outlier class 0. */
#ifndef KM_MODEL_DECODER_H
#define KM_MODEL_DECODER_H

#include "base/dictionary.h"

#include <math.h>

typedef enum {
    KM_RULE_VALUES,     /* the outputs are the prediction */
    KM_RULE_LABELS,     /* each output decides a label, as that of two classes would */
    KM_RULE_PAIRS,      /* an output for each pair of classes (0,1), (0,2), ..., a vote for the second if positive */
    KM_RULE_LARGEST,    /* an output for each class */
    KM_RULE_INLIER,     /* 1 if the output is positive, else -1 */
    KM_RULE_COMPONENTS, /* values, with no target */
    KM_RULE_CLUSTERS,   /* an output for each cluster, with no target */
} km_rule;

typedef enum {
    KM_LINK_NONE,
    KM_LINK_LOG,    /* the members' sum is the logarithm of the output */
    KM_LINK_SQUARE, /* the members' sum is the root of the output, or below 0 where that is 0 */
    KM_LINK_LOGIT,  /* the outputs are log-odds */
    KM_LINK_SHARES, /* an output is twice its class's share, less 1 */
    /* A class's probability is in proportion to log(1 + exp(knee + output)), which is a softmax far below the knee and
     * linear far above it. One output f stands for the two, -f and f. */
    KM_LINK_SOFTPLUS,
} km_link;

enum { KM_DENSITY_MARKS = 10 };

typedef struct {
    km_rule rule;
    size_t classes, outputs;
    /* NULL, or a slope and an intercept for each output, which is then slope * (the members' sum) + intercept. */
    double *affine;
    km_link link;
    double *floors; /* NULL, or the least of each value: 0, or minus infinity */
    double knee;    /* of KM_LINK_SOFTPLUS */
    /* NULL, or libsvm's model of probabilities, which leaves the outputs as they are. For a pair or a label it is the
     * slope and the intercept of Platt's sigmoid; for a value, the scale of its Laplace error; for inliers, the rising
     * marks that split the training outputs into tenths. */
    double *calibration;
    bool keeps_boundary; /* the outputs decide even so, since the calibration undoes the weights of the classes */
    /* NULL, or what is added to each output of a classifier before it decides; under KM_LINK_SOFTPLUS, to the log-odds
     * that the output stands for. The probabilities do not change. */
    double *offsets;
    /* The order of the classes in ties. An output of 0 votes for the later place; tied votes go to the earlier. */
    uint32_t *places;
    uint32_t *label_places; /* the order in libsvm's formats; NULL if it is the same */
    uint32_t positive;      /* the class that F1, a threshold and reasons are about; KM_NONE for none */
} km_decoder;

/* Whether a prediction is a number for each output, and not one class. */
static inline bool km_gives_values(const km_decoder *decoder)
{
    return decoder->rule <= KM_RULE_LABELS || decoder->rule == KM_RULE_COMPONENTS;
}

/* Whether it has an output for each class or label, or one for two classes. */
static inline bool km_has_class_outputs(const km_decoder *decoder)
{
    return decoder->rule == KM_RULE_LABELS || decoder->rule == KM_RULE_LARGEST ||
           (decoder->rule == KM_RULE_PAIRS && decoder->outputs == 1);
}

static inline size_t km_predicted_classes(const km_decoder *decoder)
{
    return decoder->rule == KM_RULE_INLIER ? 2 : decoder->classes;
}

static inline bool km_has_probabilities(const km_decoder *decoder)
{
    return decoder->calibration || decoder->link >= KM_LINK_LOGIT;
}

/* The scale of the members' sums, as in model/power.h. */
static inline double km_link_power(km_link link)
{
    return link == KM_LINK_LOG ? 0 : link == KM_LINK_SQUARE ? 0.5 : 1;
}

/* What no value or bound goes below. */
static inline double km_least_value(const km_decoder *decoder, size_t output)
{
    return km_link_power(decoder->link) < 1 ? 0 : decoder->floors ? decoder->floors[output] : -(double)INFINITY;
}

static inline size_t km_pair_count(size_t classes)
{
    return classes * (classes - 1) / 2;
}

/* The output of classes i < j. */
static inline size_t km_pair_index(size_t classes, size_t i, size_t j)
{
    return km_pair_count(classes) - km_pair_count(classes - i) + j - i - 1;
}

/* log(log(1 + exp(u))) */
static inline double km_log_softplus(double u)
{
    return u < -30 ? u : log(fmax(u, 0) + log1p(exp(-fabs(u))));
}

size_t km_calibration_size(const km_decoder *decoder);
/* Turns the members' sums for `count` points into outputs, in place. */
void km_make_outputs(const km_decoder *decoder, size_t count, double *sums);

/* The rest take one point's outputs. */
uint32_t km_decide(const km_decoder *decoder, const double *outputs);
/* Whether `winner` still wins if each output o is off by error * masses[o]. */
bool km_decision_is_safe(const km_decoder *decoder, const double *outputs, double error, const double *masses,
                         uint32_t winner);
/* A score for each class, of which the predicted class has the largest but for tied votes. */
void km_class_scores(const km_decoder *decoder, const double *outputs, double *scores);
/* How far a class leads its closest rival, where 1 is an SVM's margin. */
double km_margin(const km_decoder *decoder, const double *outputs, uint32_t actual);

/* How many doubles km_probabilities needs to work in. */
size_t km_probability_work(const km_decoder *decoder);
/* Returns the most probable class, unless the boundary has been moved; an inlier stays one, whatever its probability.
 */
uint32_t km_probabilities(const km_decoder *decoder, const double *outputs, double *work, double *probabilities);

/* One label's output as that of two classes, of which the later has the label. */
km_decoder km_label_decoder(const km_decoder *decoder, size_t label);
/* Sets 1 in `present` for each label that the point is given, and else 0. With `probabilities`, which may be NULL,
 * those are the likelier answers. Either may be `outputs` itself. */
void km_decide_labels(const km_decoder *decoder, const double *outputs, double *present, double *probabilities);

/* For two classes, the offset that puts the boundary at this output, or at this probability of the positive class. */
double km_offset_at_output(const km_decoder *decoder, double output);
double km_offset_at_probability(const km_decoder *decoder, double probability);

#endif
