#include "tool.h"

static km_status run(tool *self)
{
    const char *path = km_options_given(self->options, "output");
    TRY(open_output(self, path ? path : "-", self->files[0], self->files[1]));
    for (size_t i = 0; i < self->file_count; i++)
        TRY(km_data_read(self->ctx, self->files[i], self->options, &self->data[i]));
    end_stage(self, "read");
    TRY(km_gram_write(self->ctx, self->data[0], self->data[1], self->options, self->output, &self->report));
    if (path)
        TRY(check_replaceable(self, path, MATRIX));
    TRY(km_output_commit(self->ctx, self->output));
    end_stage(self, "write");
    return self->json ? print_json(self) : KM_OK;
}

int main(int argc, char **argv)
{
    static const command kgram = {
        "kgram",
        "DATA [DATA2]",
        "Writes the Gram matrix, with a row for each row of DATA and a column for each of DATA2 (default: DATA).",
        "  kgram --kernel 'rbf(0.5)' points.csv\n"
        "  kgram --kernel 'spectrum(4)' -o K.npy genes.fasta\n"
        "  kgram --kernel 'wl(3)' --output-format libsvm -o test.kernel test/ train/\n"
        "  kgram --kernel 'poly(2)' --features --keep label train.csv\n",
        1,
        2,
        run};
    return tool_main(&kgram, argc, argv);
}
