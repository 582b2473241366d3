/* A picture in the making, which becomes a gnuplot script. User text enters the script through `quoted` alone. */
#ifndef PLOT_FIGURE_H
#define PLOT_FIGURE_H

#include "../tool.h"

#define PRINTF(at) __attribute__((format(printf, (at), (at) + 1)))

typedef enum { TERMINAL, PNG, SVG } medium;

typedef struct {
    tool *tool;
    medium medium;
    size_t width, height; /* in characters, or pixels */
    const char *title, *y_title;
    const char *subject;                     /* the target that the picture is of; NULL for a model of inliers */
    size_t layers, legend_used;              /* the second counts characters on its last line */
    km_output *script, *clauses;             /* the settings and the data; and what the plot command makes of that */
    km_output *caption, *footnotes, *legend; /* plain lines; the last is for a terminal only */
    km_output *picture;                      /* what is finished, without gnuplot or by it */
    km_report *score;                        /* of a model on DATA */
    struct block *blocks;
} figure;

typedef struct {
    double low, high;
} span;

/* figure.c */
km_status figure_start(figure *fig, tool *self, medium kind);
void figure_end(figure *fig);
/* Zeroed, and freed with the figure. Running out of memory ends the tool, which has no file open by then. */
__attribute__((returns_nonnull)) void *allocate(figure *fig, size_t count, size_t size);
PRINTF(2) char *worded(figure *fig, const char *format, ...);
/* With control codes spelt out, and cut to `most` characters. */
const char *shortened(figure *fig, const char *text, size_t most);
/* A kernel expression with its long numbers rounded. */
const char *briefly(figure *fig, const char *kernel);
/* Whether a formula, so shortened, is brief enough to be shown. None is ever cut. */
bool is_brief(const char *formula);
/* A number in decimals, with commas between its thousands. */
const char *grouped(figure *fig, const char *number);
size_t characters(const char *text);
/* A line under the title, for what the picture shows; and one in small print under the picture, for how it was made.
 * A terminal has both under the title. A note is a footnote that also goes to stderr, with any advice. */
void add_caption(figure *fig, const char *text);
void add_footnote(figure *fig, const char *text);
void add_note(figure *fig, const char *text, const char *advice);
/* Draws the picture and writes it. */
km_status figure_write(figure *fig, const char *path);

/* gnuplot.c */
/* A string constant that gnuplot reads as the text, and nothing more. */
const char *quoted(figure *fig, const char *text);
PRINTF(2) void instruct(figure *fig, const char *format, ...);
km_status run_gnuplot(figure *fig);

/* layers.c */
typedef struct {
    const char *style; /* gnuplot's words for it */
    char glyph;        /* unless it is 0, what a terminal shows instead */
} pen;

enum { COLOURS = 8 };
#define INK "'#222222'"
#define GREY "'#777777'"
#define BLUE "'#0072b2'"
#define VERMILION "'#d55e00'"

/* The smallest that holds the finite values, and one a little wider that is never a single point. */
span span_of(const double *values, size_t count);
span span_joined(span a, span b);
span padded(span tight);
void set_axis(figure *fig, char axis, const char *title, span range);
/* Replaces an axis's numbers with these names. A NULL name is left out, and NULL positions are 0, 1, ... */
void name_ticks(figure *fig, char axis, const char *const *names, const double *positions, size_t count);
/* A layer's rows of numbers go between these calls. `name`, for the key, may be NULL. */
void begin_layer(figure *fig);
void add_point(figure *fig, double x, double y);
void end_layer(figure *fig, pen with, const char *name);
/* A line from the low ends to the high ones. A terminal gets it as points, close enough to leave no gap. */
void add_segment(figure *fig, span across, span up);
/* A layer of one grey segment, to compare the rest with. */
void draw_guide(figure *fig, span across, span up, char glyph, const char *name);
/* Draws what gnuplot can find at `source`. */
void add_clause(figure *fig, const char *source, pen with, const char *name);
/* An entry in the key alone. */
void add_key(figure *fig, pen with, const char *name);
void add_text(figure *fig, double x, double y, const char *text, const char *style);

/* heat.c, and heat_text.c for a terminal */
typedef struct {
    const char *title;
    size_t count;
    const char **names; /* for each cell; NULL for one without */
    const bool *breaks; /* NULL, or for each cell whether a group starts with it */
} heat_axis;

typedef struct {
    heat_axis across, down;
    const double *values; /* by rows, from the top; NaN is blank */
    const char **texts;   /* NULL, or what to write in each cell */
    const bool *marked;   /* NULL, or which cells to frame */
    const char *quantity;
    span range;
    bool reversed; /* low values are the dark ones */
} heat_map;

void draw_heat_map(figure *fig, const heat_map *map);
void print_heat_map(figure *fig, const heat_map *map);
/* From 0, the lightest, to 1. */
double darkness(const heat_map *map, double value);

#endif
