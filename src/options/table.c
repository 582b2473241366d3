/* Every option: its name, its help, and the field that it fills. */
#include "options/options.h"

#include <math.h>
#include <stdio.h>

#define AT(field) .offset = offsetof(km_options, field)
#define TOOL_ONLY .offset = KM_NO_SETTING
#define RANGE(low, high) .least = (low), .most = (high)

#define READERS "kfit kpredict kgram kmercer ktest ksuggest kplot"
#define LEARNERS "kfit kgram kmercer ktest kplot"
#define EVERY_TOOL READERS " kmodel"
#define SEARCHABLE .searchable = true
#define BY_METHOD "" /* the methods' own rows say which of them read it */

/* clang-format off */
static km_option_row rows[] = {
    {{"method", 0, NULL, NULL, "kfit", NULL, "Method",
      "what to fit (default: as --auto chooses; else svc for classes, and krr for values)", "kfit"}, KM_METHOD, AT(method)},
    {{"kernel", 0, "EXPR", NULL, LEARNERS, NULL, "Method",
      "such as 'rbf(0.5) + linear' (in kfit, learned by --auto, else rbf; see man 7 kernmach-kernels)", LEARNERS}, KM_TEXT, AT(kernel.source)},
    {{"kernel-from", 0, "MODEL", NULL, "kfit kgram kmercer ktest", NULL, "Method",
      "take a model's kernel, with its columns, scaling and embeddings", "kgram ktest"}, KM_MODEL, AT(source_model)},
    {{"member", 0, "N", NULL, "kfit kgram kmercer ktest kmodel", NULL, "Kernel",
      "of a model with several, take this member and not the first"}, KM_INTEGER, AT(member), 1, 1e6},
    {{"cost", 'c', "C", NULL, "kfit", BY_METHOD, "Method",
      "the price of an error (default: 1; for svr on a table, the target's standard deviation)", "kfit"}, KM_ABOVE_ZERO, AT(fit.cost), RANGE(0, 1e100), SEARCHABLE},
    {{"nu", 'n', "NU", "0.5", "kfit", BY_METHOD, "Method",
      "at least this share of the rows are support vectors, and at most this share errors; 0.05 for outliers in a table"}, KM_ABOVE_ZERO, AT(fit.nu), RANGE(0, 1), SEARCHABLE},
    {{"false-alarm", 0, "P", NULL, "kfit", BY_METHOD, "Method",
      "put the boundary where this share of held-out normal rows is flagged, and keep p-values"}, KM_ABOVE_ZERO, AT(fit.false_alarm), RANGE(0, 0.5)},
    {{"epsilon", 'p', "E", NULL, "kfit", BY_METHOD, "Method",
      "the error that costs nothing (default: 0.1; on a table, 0.1 standard deviations)"}, KM_REAL, AT(fit.epsilon), RANGE(0, INFINITY), SEARCHABLE},
    {{"class-weight", 0, "balanced|L=W,...", NULL, "kfit", BY_METHOD, "Method",
      "weigh the rows of class L by W"}, KM_LIST, AT(class_weight)},
    {{"lambda", 0, "L", "1", "kfit", BY_METHOD, "Method", "the weight of the penalty on |f|^2", "kfit"}, KM_REAL, AT(fit.lambda), RANGE(0, INFINITY), SEARCHABLE},
    {{"noise", 0, "V", NULL, "kfit", BY_METHOD, "Method",
      "the variance of the errors (default: the likeliest)"}, KM_REAL, AT(fit.noise), RANGE(0, INFINITY), SEARCHABLE},
    {{"solver", 0, "auto|cholesky|cg|eigen|vecchia", "auto", "kfit", BY_METHOD, "Method",
      "a factor of K; iterations with no n x n matrix; or for gp, neighbours in linear time"}, KM_CHOICE, AT(fit.solver)},
    {{"likelihood", 0, "auto|exact|blocks", "auto", "kfit", BY_METHOD, "Method",
      "what --tune maximises; blocks is Vecchia's approximation, in linear time"}, KM_CHOICE, AT(fit.likelihood)},
    {{"neighbors", 0, "K", "5", "kfit", BY_METHOD, "Method", "the nearest rows that count"}, KM_INTEGER, AT(fit.neighbors), RANGE(1, 1e15), SEARCHABLE},
    {{"components", 0, "N", "2", "kfit", BY_METHOD, "Method", "how many principal components to keep"}, KM_INTEGER, AT(fit.components), RANGE(1, 10000), SEARCHABLE},
    {{"clusters", 0, "K", "2", "kfit", BY_METHOD, "Method", "how many to find"}, KM_INTEGER, AT(fit.clusters), RANGE(1, 1000), SEARCHABLE},
    {{"rate", 0, "R", NULL, "kfit", BY_METHOD, "Method",
      "the step (default: for lms a safe one, from K; else 1)"}, KM_ABOVE_ZERO, AT(fit.rate), RANGE(0, INFINITY), SEARCHABLE},
    {{"epochs", 0, "N", "100", "kfit", BY_METHOD, "Method", "passes over the rows"}, KM_INTEGER, AT(fit.epochs), RANGE(1, 1e15), SEARCHABLE},
    {{"stochastic", 0, NULL, NULL, "kfit", BY_METHOD, "Method", "update a row at a time, in file order"}, KM_FLAG, AT(fit.stochastic)},
    {{"average", 0, NULL, NULL, "kfit", BY_METHOD, "Method", "keep the mean of all the steps"}, KM_FLAG, AT(fit.average)},
    {{"classify", 0, NULL, NULL, "kfit", BY_METHOD, "Method", "take a numeric target as classes, or several as labels"}, KM_FLAG, AT(read.classify)},
    {{"no-intercept", 0, NULL, NULL, "kfit", BY_METHOD, "Method", "do not take the target's mean off first"}, KM_FLAG, AT(fit.no_intercept)},
    {{"tolerance", 'e', "T", NULL, "kfit", BY_METHOD, "Method",
      "when the fit has converged (default: 0.001 for SVMs, 1e-6 for krr)"}, KM_ABOVE_ZERO, AT(fit.tolerance), RANGE(0, INFINITY), SEARCHABLE},
    {{"max-iterations", 0, "N", NULL, "kfit", BY_METHOD, "Method",
      "stop each solve there, and keep the model so far"}, KM_INTEGER, AT(fit.max_iterations), RANGE(0, 1e18), SEARCHABLE},
    {{"max-time", 0, "SECONDS", NULL, "kfit", NULL, "Method",
      "stop the search or the fit then, and keep the model so far", "kfit"}, KM_ABOVE_ZERO, AT(search.max_time), RANGE(0, INFINITY)},
    {{"nystrom", 0, "M", NULL, "kfit kgram ktest", BY_METHOD, "Approximation",
      "use M features, from as many landmark rows; for any kernel", "kfit kgram"}, KM_INTEGER, AT(fit.basis.nystrom), RANGE(1, 1e6)},
    {{"fourier", 0, "D", NULL, "kfit kgram ktest", BY_METHOD, "Approximation",
      "use D random Fourier features; for rbf, laplacian and matern"}, KM_INTEGER, AT(fit.basis.fourier), RANGE(1, 1e6)},
    {{"exact", 0, NULL, NULL, "ktest", NULL, "Approximation", "use the kernel itself, however many the rows"}, KM_FLAG, AT(test.exact)},
    {{"auto", 0, NULL, NULL, "kfit", NULL, "Choosing",
      "learn a kernel, and choose all that is not given (default: on a table, with no method, kernel or number)"}, KM_FLAG, AT(search.automatic)},
    {{"tune", 0, NULL, NULL, "kfit", NULL, "Choosing",
      "search for the parameters that are not given (default: on a table, with a method or a kernel but no number)"}, KM_FLAG, AT(search.tune)},
    {{"no-tune", 0, NULL, NULL, "kfit", NULL, "Choosing",
      "choose nothing unasked: what is not given takes its fixed default", "kfit"}, KM_FLAG, AT(search.untuned)},
    {{"grid", 0, "NAME=V,...", NULL, "kfit", NULL, "Choosing",
      "tune over just these values, or NAME=LOW:HIGH:COUNT; repeat it for more names"}, KM_GRID, AT(search.grid)},
    {{"scores", 0, "FILE", NULL, "kfit", NULL, "Choosing", "save each candidate's score"}, KM_TEXT, AT(output.scores)},
    {{"group", 0, "COL", NULL, "kfit", NULL, "Choosing", "keep rows that share a value of this column, such as a patient, in one fold", "kfit"}, KM_TEXT, AT(read.group)},
    {{"time", 0, "COL", NULL, "kfit", NULL, "Choosing", "the column of times, for a forecast: each fold is predicted from earlier rows only", "kfit"}, KM_TEXT, AT(read.time)},
    {{"increasing", 0, "COLS", NULL, "kfit", NULL, "Choosing", "the prediction never falls as one of these columns rises"}, KM_LIST, AT(read.increasing)},
    {{"decreasing", 0, "COLS", NULL, "kfit", NULL, "Choosing", "the prediction never rises as one of these columns rises"}, KM_LIST, AT(read.decreasing)},
    {{"holdout", 0, "FRACTION", NULL, "kfit", NULL, "Choosing",
      "set this share of the rows aside, and score the finished model on them", "kfit"}, KM_ABOVE_ZERO, AT(search.holdout), RANGE(0, 0.9)},
    {{"cv-predictions", 0, "FILE", NULL, "kfit", NULL, "Choosing", "save the held-out predictions"}, KM_TEXT, AT(output.cv_predictions)},
    {{"cv-details", 0, NULL, NULL, "kfit", NULL, "Choosing", "add decisions and probabilities to --cv-predictions"}, KM_FLAG, AT(output.cv_details)},
    {{"cv", 0, "N|loo", NULL, "kfit", NULL, "Choosing",
      "score on N folds, or leaving one row out; without a MODEL, write none", "kfit"}, KM_FOLDS, AT(search.folds)},
    {{"metric", 0, "accuracy|balanced-accuracy|f1|macro-f1|mcc|auc|average-precision|log-loss|rmse|mae|r2|hamming-loss", NULL, "kfit kpredict kplot", NULL, "Choosing",
      "the score to use (default: accuracy for classes, rmse for values, f1 for several labels)", "kfit"}, KM_CHOICE, AT(search.metric)},
    {{"positive", 0, "CLASS", NULL, "kfit kpredict kplot", NULL, "Choosing",
      "the class to detect, for f1, precision, curves, reasons and --threshold (default: the rarer, but 1 beside 0 or -1)", "kfit kpredict"}, KM_TEXT, AT(search.positive)},
    {{"threshold", 0, "P|accuracy|balanced-accuracy|f1|macro-f1|mcc", NULL, "kfit", NULL, "Choosing",
      "predict the positive class at this probability or more, or choose the cut that is best for this metric"}, KM_TEXT, AT(search.threshold)},

    {{"x", 0, "COLS", NULL, "ktest kplot", NULL, "Method", "the first set of columns for hsic, or the column along a plot", "ktest kplot"}, KM_LIST, AT(test.x)},
    {{"y", 0, "COLS", NULL, "ktest kplot", NULL, "Method", "the second set, or the column up a plot", "ktest kplot"}, KM_LIST, AT(test.y)},
    {{"column", 0, "COL", NULL, "kplot", NULL, "Method", "the column whose effect is drawn", "kplot"}, KM_TEXT, TOOL_ONLY},
    {{"row", 0, "N", NULL, "kplot", NULL, "Method", "the only row to explain, from 1 (default: the first)"}, KM_INTEGER, AT(output.row), RANGE(1, 1e15)},
    {{"y-kernel", 0, "EXPR", NULL, "ktest", NULL, "Method", "the second's kernel, if it is not --kernel"}, KM_TEXT, AT(test.y_kernel)},
    {{"permutations", 0, "N", "999", "ktest", NULL, "Method", "the shuffles behind the p-value", "ktest"}, KM_INTEGER, AT(test.permutations), RANGE(0, 1e8)},
    {{"alpha", 0, "P", NULL, "ktest", NULL, "Method", "exit with 1 if the p-value is at most this", "ktest"}, KM_ABOVE_ZERO, AT(test.alpha), RANGE(0, 1)},
    {{"bounds", 0, "NAME=LOW:HIGH,...", NULL, "ksuggest", NULL, "Method",
      "each parameter's range; add :log to search its logarithm, :int for whole numbers; NAME=A|B lists choices", "ksuggest"}, KM_LIST, AT(suggest.bounds)},
    {{"maximize", 0, NULL, NULL, "ksuggest", NULL, "Method", "look for a large result", "ksuggest"}, KM_FLAG, AT(suggest.maximize)},
    {{"count", 0, "N", "1", "ksuggest", NULL, "Method", "the points to print", "ksuggest"}, KM_INTEGER, AT(suggest.count), RANGE(1, 10000)},
    {{"matrix", 0, "FILE", NULL, "kmercer", NULL, "Method", "test this square matrix, and no kernel", "kmercer"}, KM_TEXT, TOOL_ONLY},
    {{"dim", 0, "D", NULL, "kmercer", NULL, "Method",
      "with no DATA, search in D dimensions (default: 1 to 8)", "kmercer"}, KM_INTEGER, AT(mercer.dim), RANGE(1, 1000)},
    {{"domain", 0, "LO:HI", NULL, "kmercer kplot", NULL, "Method",
      "the range of every coordinate (kmercer), or of the curve (kplot fit); a limit may be left out", "kmercer"}, KM_TEXT, AT(mercer.domain)},
    {{"center", 0, NULL, NULL, "kgram", NULL, "Method", "centre the points on the mean of DATA2, in feature space", "kgram"}, KM_FLAG, AT(output.center)},
    {{"features", 0, NULL, NULL, "kgram", NULL, "Method",
      "write phi(x) in place of K: for map(...), a polynomial in dot, or an approximation", "kgram"}, KM_FLAG, AT(fit.basis.features_only)},

    {{"probability", 0, NULL, NULL, "kfit kpredict", BY_METHOD, "Output",
      "calibrate (kfit) or print (kpredict) a probability for each class, or an outlier's p-value", "kpredict"}, KM_FLAG, AT(fit.probability)},
    {{"decision", 0, "[pair|class]", NULL, "kpredict", NULL, "Output",
      "print decision values too: for each pair of classes, or each class", "kpredict"}, KM_CHOICE, AT(output.decision)},
    {{"std", 0, NULL, NULL, "kpredict", NULL, "Output", "print a gp's standard deviation too: of the function, without noise", "kpredict"}, KM_FLAG, AT(output.std)},
    {{"interval", 0, "LEVEL", NULL, "kpredict", NULL, "Output",
      "print bounds too, or a set of classes, that hold a new observation with this probability", "kpredict"}, KM_ABOVE_ZERO, AT(output.interval), RANGE(0, 0.999999)},
    {{"quantiles", 0, "LEVELS", NULL, "kpredict", NULL, "Output", "print these quantiles of a new observation too, such as 0.1,0.5,0.9", "kpredict"}, KM_LIST, AT(output.quantiles)},
    {{"samples", 0, "N", NULL, "kpredict", NULL, "Output", "print N functions too, drawn from a gp's posterior"}, KM_INTEGER, AT(output.samples), RANGE(1, 100000)},
    {{"terms", 0, NULL, NULL, "kpredict", NULL, "Output", "print each term of a summed kernel too, and the bias that they add to"}, KM_FLAG, AT(output.terms)},
    {{"report", 0, NULL, NULL, "kpredict", NULL, "Output", "print no rows, but each class's precision, recall, F1 and support", "kpredict"}, KM_FLAG, TOOL_ONLY},
    {{"explain", 0, NULL, NULL, "kpredict", NULL, "Output", "print each column's contribution too, and the baseline that they add to", "kpredict"}, KM_FLAG, AT(output.explain)},
    {{"importance", 0, NULL, NULL, "kpredict", NULL, "Output", "print no rows, but the loss that shuffling each column adds", "kpredict"}, KM_FLAG, TOOL_ONLY},
    {{"keep", 0, "COLS", NULL, "kpredict kgram", NULL, "Output", "copy these columns through, under a header", "kpredict kgram"}, KM_LIST, AT(output.keep)},
    {{"spreadsheet", 0, "[yes|no]", NULL, "kfit kpredict kgram kmodel ksuggest", NULL, "Output",
      "put ' before text that a spreadsheet would run, such as =1+1; by default only in a .csv file"}, KM_CHOICE, AT(output.spreadsheet)},
    {{"on-error", 0, "stop|blank", "stop", "kpredict", NULL, "Output", "stop at a bad row, or give it an empty line", "kpredict"}, KM_CHOICE, AT(output.on_error)},
    {{"model-format", 0, "kernmach|libsvm", "kernmach", "kfit", NULL, "Output", "the format of MODEL"}, KM_CHOICE, AT(output.model_format)},
    {{"force", 0, NULL, NULL, "kfit kpredict kgram kmercer kmodel kplot", NULL, "Output",
      "replace a file that is not earlier output of the same kind"}, KM_FLAG, TOOL_ONLY},
    {{"repair", 0, "clip|flip|shift|none", NULL, "kfit kmercer", NULL, "Kernel",
      "make a precomputed matrix positive semi-definite: kfit for the rows to predict too, and kmercer in -o FILE", "kmercer"}, KM_CHOICE, AT(fit.repair)},
    {{"output", 'o', "FILE", NULL, "kgram kmercer kplot", NULL, "Output",
      "where the result goes; .npy selects that format for a matrix, .png or .svg for a plot", "kgram kmercer kplot"}, KM_TEXT, AT(output.path)},
    {{"output-format", 0, "csv|npy|libsvm", NULL, "kgram kmercer", NULL, "Output",
      "the matrix's format; libsvm is ready for -t 4", "kgram"}, KM_CHOICE, AT(output.matrix_format)},
    {{"coefficients", 0, NULL, NULL, "kmodel", NULL, "Output", "print each stored row's coefficients", "kmodel"}, KM_FLAG, TOOL_ONLY},
    {{"points", 0, NULL, NULL, "kmodel", NULL, "Output", "print the stored points, as scaled", "kmodel"}, KM_FLAG, TOOL_ONLY},
    {{"weights", 0, NULL, NULL, "kmodel", NULL, "Output", "print the weight of each column, k-mer or word", "kmodel"}, KM_FLAG, TOOL_ONLY},
    {{"onnx", 0, "FILE", NULL, "kmodel", NULL, "Output", "write the model as an ONNX graph, which predicts without kernmach", "kmodel"}, KM_TEXT, TOOL_ONLY},
    {{"top", 0, "N", NULL, "kpredict kmodel kplot", NULL, "Output", "give only the N largest in size, of a row's contributions or of --weights", "kpredict kmodel"}, KM_INTEGER, AT(output.top), RANGE(1, 1e15)},
    {{"direction", 0, "both|up|down", "both", "kpredict", NULL, "Output", "with --top, only the reasons that raise what is explained, or that lower it", "kpredict"}, KM_CHOICE, AT(output.direction)},

    {{"target", 0, "COL", NULL, LEARNERS " ksuggest", NULL, "Data",
      "the column to predict, by name or number (default: the one named label, target or class; in kfit, else the last)", "kfit kgram ksuggest"}, KM_LIST, AT(read.target)},
    {{"labels", 0, "FILE", NULL, "kfit kpredict", NULL, "Data",
      "take the targets from this text, CSV or npy file"}, KM_TEXT, AT(read.labels)},
    {{"class", 0, "NAME=FILE", NULL, "kfit kpredict", NULL, "Data",
      "the rows of one class; repeat it for each, in place of DATA"}, KM_LINES, AT(read.classes)},
    {{"ignore", 0, "COLS", NULL, LEARNERS, NULL, "Data", "columns to leave out", "kfit kgram ktest"}, KM_LIST, AT(read.ignore)},
    {{"categorical", 0, "COLS", NULL, LEARNERS, NULL, "Data", "columns whose numbers are codes", "kfit"}, KM_LIST, AT(read.categorical)},
    {{"weight", 0, "COL", NULL, "kfit", BY_METHOD, "Data", "the column of row weights"}, KM_TEXT, AT(read.weight)},
    {{"errors", 0, "COL", NULL, "kfit", BY_METHOD, "Data", "the column of the target's known standard deviations"}, KM_LIST, AT(read.errors)},
    {{"scale", 0, "standard|minmax|robust|rank|none", NULL, LEARNERS, NULL, "Data",
      "how features are scaled (default: standard if kfit or ktest reads a table, else none)", "kgram"}, KM_CHOICE, AT(read.scale)},
    {{"scale-from", 0, "FILE", NULL, LEARNERS " kpredict", NULL, "Data", "scale by the ranges that svm-scale -s or --save-scale wrote"}, KM_RANGES, AT(read.ranges)},
    {{"save-scale", 0, "FILE", NULL, "kfit", NULL, "Data", "scale by minmax, and write the ranges for svm-scale -r"}, KM_TEXT, AT(read.save_scale)},
    {{"missing", 0, "mean|drop|error", "mean", LEARNERS " kpredict", NULL, "Data", "fill a missing number with the mean, drop its row, or stop"}, KM_CHOICE, AT(read.missing)},
    {{"na", 0, "VALUES", NULL, READERS, NULL, "Data", "more codes for a missing cell, such as -999,unknown"}, KM_LIST, AT(read.missing_codes)},
    {{"date-format", 0, "FORMAT", NULL, LEARNERS " kpredict", NULL, "Data",
      "how dates are spelt, such as %d/%m/%Y (default: the one order that fits)"}, KM_TEXT, AT(read.date_format)},
    {{"format", 0, "csv|libsvm|npy|arff|fasta|tu", NULL, READERS, NULL, "Data",
      "the format of DATA (default: from the content)"}, KM_WORD, AT(read.format)},
    {{"header", 0, NULL, NULL, READERS, NULL, "Data", "the first row names the columns"}, KM_FLAG, AT(read.header)},
    {{"no-header", 0, NULL, NULL, READERS, NULL, "Data", "the first row is data"}, KM_FLAG, AT(read.no_header)},
    {{"separator", 0, "C", NULL, READERS, NULL, "Data", "one character, or tab or space"}, KM_CHARACTER, AT(read.separator)},
    {{"decimal", 0, ".|,", NULL, READERS, NULL, "Data", "the decimal mark"}, KM_WORD, AT(read.decimal)},
    {{"skip", 0, "N", NULL, READERS, NULL, "Data", "lines to leave out at the top"}, KM_INTEGER, AT(read.skip), RANGE(0, 1e15)},
    {{"encoding", 0, "NAME", NULL, READERS, NULL, "Data", "such as utf-16 or windows-1252 (default: utf-8)"}, KM_TEXT, AT(read.encoding)},

    {{"svm-type", 's', "N", NULL, "kfit", NULL, KM_LIBSVM_SECTION,
      "0 svc, 1 nu-svc, 2 one-class, 3 svr, 4 nu-svr"}, KM_INTEGER, AT(svm_type), RANGE(0, 4)},
    {{"kernel-type", 't', "N", NULL, "kfit", NULL, KM_LIBSVM_SECTION,
      "0 linear, 1 polynomial, 2 rbf, 3 sigmoid, 4 precomputed"}, KM_INTEGER, AT(kernel.libsvm_type), RANGE(0, 4)},
    {{"gamma", 'g', "G", NULL, "kfit", NULL, KM_LIBSVM_SECTION,
      "the kernel's gamma (default, and 0: 1/features)"}, KM_REAL, AT(kernel.gamma), RANGE(0, INFINITY)},
    {{"degree", 'd', "D", NULL, "kfit", NULL, KM_LIBSVM_SECTION, "the polynomial's degree (default: 3)"}, KM_INTEGER, AT(kernel.degree), RANGE(0, 10000)},
    {{"coef0", 'r', "R", NULL, "kfit", NULL, KM_LIBSVM_SECTION,
      "the kernel's constant (default, with -t: 0)"}, KM_REAL, AT(kernel.coef0), RANGE(-INFINITY, INFINITY)},
    {{"label-weight", 'w', "L=W", NULL, "kfit", BY_METHOD, KM_LIBSVM_SECTION,
      "-wL W multiplies the cost of class L by W"}, KM_LIST, AT(label_weight)},
    {{"cache-size", 'm', "MB", NULL, "kfit", BY_METHOD, KM_LIBSVM_SECTION,
      "the most that kept kernel rows may take, within --memory"}, KM_ABOVE_ZERO, AT(fit.cache_size), RANGE(0, 1e12)},
    {{"shrinking", 'h', "0|1", "1", "kfit", BY_METHOD, KM_LIBSVM_SECTION,
      "set aside rows that have settled"}, KM_SWITCH, AT(fit.shrinking), RANGE(0, 1)},
    {{"libsvm-probability", 'b', "0|1", "0", "kfit kpredict", BY_METHOD, KM_LIBSVM_SECTION,
      "1 is --probability, with libsvm's output"}, KM_SWITCH, AT(output.libsvm_probability), RANGE(0, 1)},
    {{"libsvm-cv", 'v', "N", NULL, "kfit", NULL, KM_LIBSVM_SECTION, "--cv N, with libsvm's output"}, KM_INTEGER, AT(search.folds), RANGE(2, 1e15)},

    {{"json", 0, NULL, NULL, NULL, NULL, "General", "print the report as one JSON object, and nothing else", EVERY_TOOL}, KM_FLAG, AT(output.json)},
    {{"quiet", 'q', NULL, NULL, NULL, NULL, "General", "no summary, notes or progress; warnings stay", EVERY_TOOL}, KM_FLAG, TOOL_ONLY},
    {{"verbose", 0, NULL, NULL, "kfit", NULL, "General", "add the kernel's formula, the members and the solver's details to the summary"}, KM_FLAG, TOOL_ONLY},
    {{"digits", 0, "N", "17", NULL, NULL, "General", "significant digits in results", "kpredict kgram kmodel ksuggest"}, KM_INTEGER, AT(output.digits), RANGE(1, 17)},
    {{"seed", 0, "N", "0", NULL, NULL, "General", "for folds, samples and searches"}, KM_INTEGER, AT(fit.seed), RANGE(0, 9e15)},
    {{"threads", 0, "N", NULL, NULL, NULL, "General", "how many to run (default: the cores that this process may use)"}, KM_INTEGER, TOOL_ONLY, RANGE(1, KM_MAX_THREADS)},
    {{"memory", 0, "SIZE", NULL, NULL, NULL, "General",
      "for caches and matrices, such as 512M or 2G (default: half of what this process may use)"}, KM_BYTES, TOOL_ONLY, RANGE(1, 1e18)},
    {{"device", 0, "cpu|cuda", "cpu", NULL, NULL, "General", "where kernels are computed; cuda needs a build that has it"}, KM_WORD, TOOL_ONLY},
    {{"help", 0, NULL, NULL, NULL, NULL, "General", "print the options that most people need"}, KM_FLAG, TOOL_ONLY},
    {{"help-all", 0, NULL, NULL, NULL, NULL, "General", "print every option", EVERY_TOOL}, KM_FLAG, TOOL_ONLY},
    {{"version", 0, NULL, NULL, NULL, NULL, "General", "print the release, the vector path and the BLAS core"}, KM_FLAG, TOOL_ONLY},
};
/* clang-format on */

const size_t km_option_count = KM_COUNT(rows);
_Static_assert(KM_COUNT(rows) <= KM_MOST_OPTIONS, "km_options has room for each row");

bool km_method_reads(const km_method *method, const km_option *option)
{
    return !option->methods || km_listed(method->options, option->name) ||
           (method->fit_features && km_listed("nystrom fourier", option->name));
}

/* Spells out, once, the lists that follow from the table of methods. */
static void list_methods(void)
{
    enum { LIST_SIZE = 256 };
    static char lists[KM_COUNT(rows)][LIST_SIZE];
    for (size_t i = 0; i < KM_COUNT(rows); i++) {
        km_option *option = &rows[i].option;
        const bool choices = rows[i].kind == KM_METHOD;
        if (!choices && !option->methods)
            continue;
        for (size_t m = 0, used = 0; km_method_at(m) && used < LIST_SIZE; m++)
            if (km_method_reads(km_method_at(m), option))
                used += (size_t)snprintf(lists[i] + used, LIST_SIZE - used, "%s%s",
                                         !used     ? ""
                                         : choices ? "|"
                                                   : " ",
                                         km_method_at(m)->name);
        *(choices ? &option->argument : &option->methods) = lists[i];
    }
}

const km_option_row *km_option_row_at(size_t index)
{
    static pthread_once_t listed = PTHREAD_ONCE_INIT;
    pthread_once(&listed, list_methods);
    return index < KM_COUNT(rows) ? &rows[index] : NULL;
}
