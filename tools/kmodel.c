#include "tool.h"

static km_status run(tool *self)
{
    const bool parts[] = {[KM_COEFFICIENTS] = given(self, "coefficients"),
                          [KM_POINTS] = given(self, "points"),
                          [KM_WEIGHTS] = given(self, "weights")};
    const int wanted = parts[KM_COEFFICIENTS] + parts[KM_POINTS] + parts[KM_WEIGHTS];
    const char *onnx = km_options_given(self->options, "onnx");
    if (wanted + (onnx != NULL) + self->json > 1)
        return refuse(self, "give one of --coefficients, --points, --weights, --onnx and --json");
    if (onnx && given(self, "member"))
        return refuse(self, "--onnx writes the whole model, and takes no --member");
    if (given(self, "top") && !parts[KM_WEIGHTS])
        return refuse(self, "--top needs --weights");
    TRY(km_model_load(self->ctx, self->files[0], &self->model));
    end_stage(self, "read");
    if (onnx) {
        TRY(open_output(self, onnx, self->files[0], NULL));
        TRY(check_replaceable(self, onnx, ONNX_GRAPH));
        TRY(km_model_save_onnx(self->ctx, self->model, self->output));
        return km_output_commit(self->ctx, self->output);
    }
    if (wanted) {
        const km_model_part part = parts[KM_POINTS] ? KM_POINTS : parts[KM_WEIGHTS] ? KM_WEIGHTS : KM_COEFFICIENTS;
        TRY(open_output(self, "-", self->files[0], NULL));
        TRY(km_model_write_part(self->ctx, self->model, part, self->options, self->output));
        return km_output_commit(self->ctx, self->output);
    }
    TRY(km_model_report(self->ctx, self->model, &self->report));
    if (self->json)
        return print_json(self);
    print_summary(self, stdout, true);
    return KM_OK;
}

int main(int argc, char **argv)
{
    static const command kmodel = {
        "kmodel",
        "MODEL",
        "Shows what a model holds. It is f(x) = sum coef K(point, x) + bias, on scaled features.",
        "  kmodel letters.model\n"
        "  kmodel --coefficients letters.model\n"
        "  kmodel --weights --top 20 words.model\n"
        "  kmodel --onnx letters.onnx letters.model\n",
        1,
        1,
        run};
    return tool_main(&kmodel, argc, argv);
}
