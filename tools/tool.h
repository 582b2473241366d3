/* What the commands share: their options, their talk on stderr, and their way out. */
#ifndef TOOL_H
#define TOOL_H

#include <kernmach/kernmach.h>

#include <signal.h>

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const km_status tried_ = (call);                                                                               \
        if (tried_ != KM_OK)                                                                                           \
            return tried_;                                                                                             \
    } while (0)

enum { MOST_FILES = 3, MOST_WARNINGS = 64, MOST_STAGES = 3, TEXT_SIZE = 8192, BRIEF_DIGITS = 4 };

typedef struct tool tool;

typedef struct {
    const char *name, *operands, *purpose, *examples;
    size_t least_files, most_files;
    km_status (*run)(tool *self);
    const char *variant_of; /* NULL, or the tool whose options it takes */
} command;

static inline const char *name_in_table(const command *spec)
{
    return spec->variant_of ? spec->variant_of : spec->name;
}

/* Processes that run one command together. */
typedef struct {
    bool follows;           /* this one is not the first, which alone talks and writes */
    bool (*all_well)(void); /* waits for the others */
    /* Says how this one has ended, and learns of the others: whether all are well, and if not whether to say why. */
    bool (*finish)(bool well, bool *speaks);
} team;

struct tool {
    const command *command;
    const team *team; /* NULL if it works alone */
    bool follows;
    km_context *ctx;
    km_options *options;
    size_t file_count;
    const char *files[MOST_FILES];
    bool quiet, json;
    int exit_status; /* if the run succeeds */

    /* Whatever a run leaves here is freed after it. */
    km_data *data[2];
    km_source *source;
    km_model *model;
    km_reader *reader;
    km_predictor *predictor;
    km_output *output;
    km_report *report;

    char error[TEXT_SIZE]; /* the tool's own; else the context has it */
    bool holds_notes;      /* for the summary */
    char notes[TEXT_SIZE];
    size_t warning_count;
    char *warnings[MOST_WARNINGS];
    struct {
        const char *name;
        double seconds;
    } stages[MOST_STAGES];
    double started, stage_started, progress_shown;
    char stage_shown[TEXT_SIZE / 32];
    bool shows_progress;
    volatile sig_atomic_t *interrupted; /* NULL, or set by Ctrl-C to cancel once */
};

int tool_main(const command *spec, int argc, char **argv);
int team_main(const command *spec, const team *others, int argc, char **argv);

/* blas.c */
/* The core that OpenBLAS should have chosen, or NULL if it did. */
const char *better_blas_core(void);
/* Starts the tool afresh with that core, unless the user has named one. Call it first. */
void restart_for_blas(char **argv);

/* fitting.c */
km_status run_kfit(tool *self);

/* arguments.c */
km_status parse_arguments(tool *self, int argc, char **argv);
/* Whether a list with spaces between its words has this one. */
bool lists(const char *list, const char *word);
/* help.c */
/* Lists every option of the tool, or only those that the table marks as common in it. */
void print_help(const command *spec, bool all);
void print_version(const command *spec);

/* talk.c */
double seconds_now(void);
bool hear(void *user, km_event event, const char *text, double done);
/* Prints the notes that are held, and holds no more. */
void release_notes(tool *self);
void clear_progress(tool *self);
/* Prints a line, with control codes spelt out. */
__attribute__((format(printf, 2, 3))) void say(FILE *stream, const char *format, ...);
__attribute__((format(printf, 2, 3))) km_status refuse(tool *self, const char *format, ...);
/* Adds the time since the last call to a stage's. */
void end_stage(tool *self, const char *name);
/* Adds the times and the warnings to the report, and prints it. */
km_status print_json(tool *self);

/* files.c */
bool is_standard_output(const char *path);
/* Whether two outputs, which need not exist yet, would land in one place. */
bool is_same_output(const char *first, const char *second);
/* Copies the FILE of the first --class in a list of them, and returns the rest of the list, or NULL after the last. */
const char *take_class_file(const char *list, char *path, size_t size);
km_status check_inputs(tool *self, const char *first, const char *second);
/* Refuses an output that is one of the inputs, of which any may be NULL, or that --json leaves no room for. */
km_status check_output(tool *self, const char *path, const char *first_input, const char *second_input);
/* The same, and opens self->output. */
km_status open_output(tool *self, const char *path, const char *first_input, const char *second_input);

/* replaceable.c */
typedef enum { MODEL, PREDICTIONS, MATRIX, SCORES, HELD_OUT, RANGE_FILE, PICTURE, ONNX_GRAPH } output_kind;
/* Without --force, refuses a file that holds anything but earlier output of this kind. For predictions it needs
 * self->model, and for a matrix self->report. */
km_status check_replaceable(tool *self, const char *path, output_kind kind);

/* summary.c and scores.c: a report of a model or a cross-validation, and one of a score, for people. */
/* Of self->report. Held notes come after the lines on the data. */
void print_summary(tool *self, FILE *stream, bool verbose);
void print_constraints(FILE *stream, const km_report *report);
/* The summary's lines for "cv", "holdout" or "latest", if the report has that part. */
void print_held_out(FILE *stream, const km_report *report, const char *part);
/* The one line that is the result of cross-validation. */
void print_validation(FILE *stream, const km_report *report);
/* The ending of a noun after this count: "s", or none. */
const char *plural(double count);
/* A score with that many digits, or "undefined". SCORE's text lasts to the end of the block. */
const char *score_text(double score, int digits, char out[KM_NUMBER_SIZE]);
#define SCORE(score, digits) score_text((score), (digits), (char[KM_NUMBER_SIZE]){0})
void print_score(FILE *stream, const km_report *report);
/* A number whose path is made as by printf. */
__attribute__((format(printf, 2, 3))) double number_at(const km_report *report, const char *format, ...);
const char *text_at(const km_report *report, const char *key, size_t index);

static inline bool given(const tool *self, const char *option)
{
    return km_options_given(self->options, option) != NULL;
}

#endif
