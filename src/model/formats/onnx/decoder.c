/* model/decoder.c as nodes of a graph. Tensors have a row for each point. */
#include "model/formats/onnx/stages.h"

#include <float.h>

/* slope * a + intercept, where `lines` has those two for each column. */
static km_tensor apply_lines(km_onnx *g, const double *lines, size_t count, km_tensor a)
{
    const km_tensor both = km_onnx_matrix(g, lines, count, 2);
    const km_tensor slopes = gather(g, both, km_onnx_integer(g, 0), ACROSS);
    return plus(g, times(g, a, slopes), gather(g, both, km_onnx_integer(g, 1), ACROSS));
}

/* As km_make_outputs. */
static km_tensor make_outputs(km_onnx *g, const km_decoder *decoder, km_tensor sums)
{
    const km_tensor outputs = decoder->affine ? apply_lines(g, decoder->affine, decoder->outputs, sums) : sums;
    switch (decoder->link) {
    case KM_LINK_LOG: return KM_APPLY(g, "Exp", outputs);
    case KM_LINK_SQUARE: return times(g, KM_APPLY(g, "Relu", outputs), outputs);
    case KM_LINK_NONE:
    case KM_LINK_LOGIT:
    case KM_LINK_SHARES:
    case KM_LINK_SOFTPLUS: break;
    }
    return decoder->floors ? KM_APPLY(g, "Max", outputs, km_onnx_vector(g, decoder->floors, decoder->outputs))
                           : outputs;
}

static km_tensor sigmoid(km_onnx *g, km_tensor a)
{
    return KM_APPLY(g, "Reciprocal", affine(g, 1, KM_APPLY(g, "Exp", KM_APPLY(g, "Neg", a)), 1));
}

/* log(log(1 + e^u)). ONNX has no log1p, so where e^u is small this is the series u - e^u / 2. */
static km_tensor log_softplus(km_onnx *g, km_tensor u)
{
    const double series_below = -12; /* there, either way is good to 1e-11 */
    const km_tensor tail = KM_APPLY(g, "Exp", KM_APPLY(g, "Neg", KM_APPLY(g, "Abs", u)));
    const km_tensor softplus = plus(g, KM_APPLY(g, "Relu", u), KM_APPLY(g, "Log", affine(g, 1, tail, 1)));
    return where(g, KM_APPLY(g, "Less", u, scalar(g, series_below)), plus(g, u, affine(g, -0.5, tail, 0)),
                 KM_APPLY(g, "Log", softplus));
}

/* Whether each output is a question of its own, with two answers. */
static bool is_binary(const km_decoder *decoder)
{
    return decoder->outputs == 1 || decoder->rule == KM_RULE_LABELS;
}

static km_tensor log_odds(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    if (decoder->link != KM_LINK_SOFTPLUS)
        return outputs;
    const double knee = decoder->rule == KM_RULE_LABELS ? km_label_decoder(decoder, 0).knee : decoder->knee;
    const km_tensor own = log_softplus(g, affine(g, 1, outputs, knee));
    return is_binary(decoder) ? minus(g, own, log_softplus(g, affine(g, -1, outputs, knee))) : own;
}

/* What the rule decides by. */
static km_tensor shift(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    if (!decoder->offsets)
        return outputs;
    return plus(g, log_odds(g, decoder, outputs), km_onnx_vector(g, decoder->offsets, decoder->outputs));
}

/* The name of the class with the largest score. ArgMax takes the first of a tie. */
static km_tensor name_best(km_onnx *g, const km_model *model, km_tensor scores)
{
    const km_tensor order = km_onnx_tie_order(g, &model->decoder);
    const km_tensor place = km_onnx_with(g, KM_APPLY(g, "ArgMax", gather(g, scores, order, ACROSS)), "axis", ACROSS);
    const km_tensor best = gather(g, order, squeeze(g, place, ACROSS), 0);
    return km_onnx_decode(g, best, model->schema.classes.names, model->decoder.classes);
}

static km_tensor is_positive(km_onnx *g, km_tensor a)
{
    return cast(g, KM_APPLY(g, "Greater", a, scalar(g, 0)), KM_ONNX_INT64);
}

static void add_prediction(km_onnx *g, const km_model *model, km_tensor outputs, km_tensor name)
{
    static const char *const outlier_inlier[] = {"-1", "1"};
    const km_decoder *decoder = &model->decoder;
    const km_tensor scores = shift(g, decoder, outputs);
    km_tensor classes = NULL;
    switch (decoder->rule) {
    case KM_RULE_VALUES:
    case KM_RULE_COMPONENTS:
        if (decoder->outputs == 1)
            km_onnx_output(g, name, KM_ONNX_DOUBLE, 0, squeeze(g, outputs, ACROSS));
        else
            km_onnx_output(g, name, KM_ONNX_DOUBLE, decoder->outputs, outputs);
        return;
    case KM_RULE_LABELS: km_onnx_output(g, name, KM_ONNX_INT64, decoder->outputs, is_positive(g, scores)); return;
    case KM_RULE_PAIRS: classes = name_best(g, model, km_onnx_votes(g, decoder, scores)); break;
    case KM_RULE_LARGEST:
    case KM_RULE_CLUSTERS: classes = name_best(g, model, scores); break;
    case KM_RULE_INLIER:
        classes = km_onnx_decode(g, squeeze(g, is_positive(g, scores), ACROSS), outlier_inlier, 2);
        break;
    }
    km_onnx_output(g, name, KM_ONNX_STRING, 0, classes);
}

/* Platt's probability that the second class of each pair wins. */
static km_tensor second_wins(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    return clip(g, sigmoid(g, apply_lines(g, decoder->calibration, decoder->outputs, outputs)), 1e-7, 1 - 1e-7);
}

static km_tensor chance_of_inlier(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    const km_tensor marks = km_onnx_vector(g, decoder->calibration, KM_DENSITY_MARKS);
    const km_tensor passed = row_sums(g, indicator(g, marks, "LessOrEqual", outputs));
    return clip(g, affine(g, 1.0 / KM_DENSITY_MARKS, passed, 0), 0.001, 0.999);
}

/* The probability of the second answer to each binary question. */
static km_tensor chance_of_second(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    if (decoder->calibration)
        return (decoder->rule == KM_RULE_INLIER ? chance_of_inlier : second_wins)(g, decoder, outputs);
    if (decoder->link == KM_LINK_SHARES)
        return clip(g, affine(g, 0.5, outputs, 0.5), 0, 1);
    return sigmoid(g, log_odds(g, decoder, outputs));
}

/* For an output for each class. The least double makes the shares even where all are 0. */
static km_tensor follow_link(km_onnx *g, const km_decoder *decoder, km_tensor outputs)
{
    if (decoder->link != KM_LINK_SHARES)
        return KM_APPLY(g, "Softmax", log_odds(g, decoder, outputs));
    const km_tensor shares = KM_APPLY(g, "Max", affine(g, 1, outputs, 1), scalar(g, DBL_MIN));
    return over(g, shares, row_sums(g, shares));
}

static void add_probabilities(km_onnx *g, const km_decoder *decoder, km_tensor outputs, km_tensor name)
{
    const size_t classes = km_predicted_classes(decoder);
    if (decoder->rule == KM_RULE_LABELS) {
        km_onnx_output(g, name, KM_ONNX_DOUBLE, decoder->outputs, chance_of_second(g, decoder, outputs));
    } else if (is_binary(decoder)) {
        const km_tensor second = chance_of_second(g, decoder, outputs), both[] = {affine(g, -1, second, 1), second};
        km_onnx_output(g, name, KM_ONNX_DOUBLE, classes, concat(g, both, KM_COUNT(both), ACROSS));
    } else if (decoder->calibration) {
        km_onnx_output(g, name, KM_ONNX_DOUBLE, classes, km_onnx_couple(g, decoder, second_wins(g, decoder, outputs)));
    } else {
        km_onnx_output(g, name, KM_ONNX_DOUBLE, classes, follow_link(g, decoder, outputs));
    }
}

/* As km_conformal_p_value. The bisection takes the same steps for every row, and stops at the end. */
static km_tensor p_value(km_onnx *g, const km_residuals *residuals, km_tensor outputs)
{
    const double count = (double)residuals->count;
    const km_tensor table = km_onnx_vector(g, residuals->values, residuals->count), own = KM_APPLY(g, "Neg", outputs);
    km_tensor more_usual = indicator(g, own, "Less", own); /* 0 for each row */
    for (size_t step = (size_t)1 << ilogb(count); step; step /= 2) {
        const km_tensor next = clip(g, affine(g, 1, more_usual, (double)step), 0, count);
        const km_tensor last = gather(g, table, cast(g, affine(g, 1, next, -1), KM_ONNX_INT64), 0);
        more_usual = where(g, KM_APPLY(g, "Less", last, own), next, more_usual);
    }
    return over(g, affine(g, -1, more_usual, count + 1), scalar(g, count + 1));
}

void km_onnx_decoder(km_onnx *g, const km_model *model, km_tensor sums, km_tensor prediction, km_tensor probabilities)
{
    const km_decoder *decoder = &model->decoder;
    const km_tensor outputs = make_outputs(g, decoder, sums);
    add_prediction(g, model, outputs, prediction);
    if (km_has_p_values(model))
        km_onnx_output(g, probabilities, KM_ONNX_DOUBLE, 1, p_value(g, &model->uncertainty.residuals, outputs));
    else if (km_has_probabilities(decoder) && decoder->rule != KM_RULE_VALUES)
        add_probabilities(g, decoder, outputs, probabilities);
}
