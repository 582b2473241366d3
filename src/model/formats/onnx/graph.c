#include "model/formats/onnx/graph.h"

#include "base/text.h"

#include <km_onnx.pb-c.h>
#include <string.h>

enum { IR_VERSION = 8, OPSET = 17, ML_OPSET = 2 }; /* those of ONNX 1.12, or older */
#define ML_DOMAIN "ai.onnx.ml"

typedef KmOnnx__GraphProto graph_proto;
typedef KmOnnx__NodeProto node_proto;
typedef KmOnnx__AttributeProto attribute_proto;
typedef KmOnnx__TensorProto tensor_proto;
typedef KmOnnx__ValueInfoProto value_proto;

/* A message with no field set, or NULL. */
static void *new_message(km_onnx *graph, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = graph->arena->failed ? NULL : km_alloc_raw(graph->arena, 1, descriptor->sizeof_message);
    if (message)
        protobuf_c_message_init(descriptor, message);
    return message;
}

#define NEW(graph, kind) new_message(graph, &km_onnx__##kind##__descriptor)

/* Adds to a repeated field. */
#define APPEND(graph, message, field, item)                                                                            \
    do {                                                                                                               \
        if (!(graph)->arena->failed &&                                                                                 \
            km_reserve((graph)->arena, &(message)->field, (message)->n_##field + 1, sizeof(void *)))                   \
            (message)->field[(message)->n_##field++] = (item);                                                         \
    } while (0)

static void open_scope(km_onnx *graph, const char *name)
{
    graph->scope = NEW(graph, graph_proto);
    if (graph->scope)
        graph->scope->name = (char *)name;
}

km_onnx km_onnx_start(km_arena *arena)
{
    km_onnx graph = {arena};
    open_scope(&graph, "kernmach");
    return graph;
}

km_tensor km_onnx_claim(km_onnx *graph, const char *name)
{
    while (!graph->arena->failed) {
        const size_t taken = graph->names.count;
        if (km_dictionary_add(graph->arena, &graph->names, name, strlen(name)) == taken)
            return name;
        name = km_print(graph->arena, "%s_", name);
    }
    return NULL;
}

static char *fresh_name(km_onnx *graph)
{
    return (char *)km_onnx_claim(graph, km_print(graph->arena, "_%zu", graph->names.count));
}

static void add_dimension(km_onnx *graph, KmOnnx__TensorShapeProto *shape, const char *name, size_t size)
{
    KmOnnx__TensorShapeProto__Dimension *dimension = NEW(graph, tensor_shape_proto__dimension);
    if (!dimension)
        return;
    dimension->value_case = name ? KM_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM
                                 : KM_ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    if (name)
        dimension->dim_param = (char *)name;
    else
        dimension->dim_value = (int64_t)size;
    APPEND(graph, shape, dim, dimension);
}

static KmOnnx__TensorShapeProto *scalar_shape(km_onnx *graph)
{
    return NEW(graph, tensor_shape_proto);
}

static KmOnnx__TensorShapeProto *batch_shape(km_onnx *graph, size_t width)
{
    KmOnnx__TensorShapeProto *shape = scalar_shape(graph);
    add_dimension(graph, shape, "rows", 0);
    if (width)
        add_dimension(graph, shape, NULL, width);
    return shape;
}

/* With no shape, the tensor may have any. */
static value_proto *describe(km_onnx *graph, km_tensor name, km_onnx_type element, KmOnnx__TensorShapeProto *shape)
{
    KmOnnx__TypeProto__Tensor *tensor = NEW(graph, type_proto__tensor);
    KmOnnx__TypeProto *type = NEW(graph, type_proto);
    value_proto *value = NEW(graph, value_info_proto);
    if (!value || !type || !tensor)
        return NULL;
    tensor->has_elem_type = true;
    tensor->elem_type = (int32_t)element;
    tensor->shape = shape;
    type->value_case = KM_ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    type->tensor_type = tensor;
    value->name = (char *)name;
    value->type = type;
    return value;
}

static km_tensor add_node(km_onnx *graph, const char *op, const km_tensor *inputs, size_t count, km_tensor output)
{
    node_proto *node = NEW(graph, node_proto);
    if (!node)
        return NULL;
    node->op_type = (char *)op;
    node->n_input = count;
    node->input = km_clone(graph->arena, inputs, count, sizeof(km_tensor));
    APPEND(graph, node, output, (char *)output);
    APPEND(graph, graph->scope, node, node);
    return output;
}

km_tensor km_onnx_node(km_onnx *graph, const char *op, const km_tensor *inputs, size_t count)
{
    return add_node(graph, op, inputs, count, fresh_name(graph));
}

static km_tensor add_input(km_onnx *graph, km_tensor name, km_onnx_type type, KmOnnx__TensorShapeProto *shape)
{
    value_proto *input = describe(graph, name, type, shape);
    APPEND(graph, graph->scope, input, input);
    return name;
}

static void add_output(km_onnx *graph, km_tensor name, km_onnx_type type, KmOnnx__TensorShapeProto *shape,
                       km_tensor value)
{
    value_proto *output = describe(graph, add_node(graph, "Identity", &value, 1, name), type, shape);
    APPEND(graph, graph->scope, output, output);
}

km_tensor km_onnx_input(km_onnx *graph, km_tensor name, km_onnx_type type, size_t width)
{
    return add_input(graph, name, type, batch_shape(graph, width));
}

void km_onnx_output(km_onnx *graph, km_tensor name, km_onnx_type type, size_t width, km_tensor value)
{
    add_output(graph, name, type, batch_shape(graph, width), value);
}

/* Returns room for its doubles or its integers. */
static void *add_constant(km_onnx *graph, km_onnx_type type, const size_t *sizes, size_t rank, km_tensor *name)
{
    double count = 1;
    for (size_t k = 0; k < rank; k++)
        count *= (double)sizes[k];
    graph->constant_bytes += count * sizeof(double);
    graph->arena->failed |= graph->constant_bytes > KM_ONNX_MOST_BYTES;
    tensor_proto *tensor = NEW(graph, tensor_proto);
    *name = fresh_name(graph);
    if (!tensor)
        return NULL;
    void *values = km_alloc(graph->arena, (size_t)count, sizeof(double));
    tensor->name = (char *)*name;
    tensor->has_data_type = true;
    tensor->data_type = (int32_t)type;
    tensor->dims = km_alloc(graph->arena, rank, sizeof *tensor->dims);
    for (; tensor->dims && tensor->n_dims < rank; tensor->n_dims++)
        tensor->dims[tensor->n_dims] = (int64_t)sizes[tensor->n_dims];
    tensor->double_data = values;
    tensor->int64_data = values;
    *(type == KM_ONNX_DOUBLE ? &tensor->n_double_data : &tensor->n_int64_data) = (size_t)count;
    APPEND(graph, graph->scope, initializer, tensor);
    return graph->arena->failed ? NULL : values;
}

double *km_onnx_new_vector(km_onnx *graph, size_t count, km_tensor *tensor)
{
    return add_constant(graph, KM_ONNX_DOUBLE, &count, 1, tensor);
}

double *km_onnx_new_matrix(km_onnx *graph, size_t rows, size_t columns, km_tensor *tensor)
{
    return add_constant(graph, KM_ONNX_DOUBLE, (size_t[]){rows, columns}, 2, tensor);
}

int64_t *km_onnx_new_indices(km_onnx *graph, size_t count, km_tensor *tensor)
{
    return add_constant(graph, KM_ONNX_INT64, &count, 1, tensor);
}

static km_tensor copy_constant(km_onnx *graph, km_onnx_type type, const size_t *sizes, size_t rank, const void *values)
{
    km_tensor tensor = NULL;
    void *room = add_constant(graph, type, sizes, rank, &tensor);
    size_t bytes = sizeof(double);
    for (size_t k = 0; k < rank; k++)
        bytes *= sizes[k];
    if (room && bytes)
        memcpy(room, values, bytes);
    return tensor;
}

km_tensor km_onnx_scalar(km_onnx *graph, double value)
{
    return copy_constant(graph, KM_ONNX_DOUBLE, NULL, 0, &value);
}

km_tensor km_onnx_integer(km_onnx *graph, size_t value)
{
    return copy_constant(graph, KM_ONNX_INT64, NULL, 0, &(int64_t){(int64_t)value});
}

km_tensor km_onnx_vector(km_onnx *graph, const double *values, size_t count)
{
    return copy_constant(graph, KM_ONNX_DOUBLE, &count, 1, values);
}

km_tensor km_onnx_matrix(km_onnx *graph, const double *values, size_t rows, size_t columns)
{
    return copy_constant(graph, KM_ONNX_DOUBLE, (size_t[]){rows, columns}, 2, values);
}

km_tensor km_onnx_indices(km_onnx *graph, const int64_t *values, size_t count)
{
    return copy_constant(graph, KM_ONNX_INT64, &count, 1, values);
}

static node_proto *last_node(const km_onnx *graph)
{
    return graph->scope->node[graph->scope->n_node - 1];
}

#define ATTRIBUTE(kind, ...)                                                                                           \
    (attribute_proto)                                                                                                  \
    {                                                                                                                  \
        .base.descriptor = &km_onnx__attribute_proto__descriptor, .has_type = true,                                    \
        .type = KM_ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##kind, __VA_ARGS__                                          \
    }

/* Of the last node. */
static void set_attribute(km_onnx *graph, const char *name, attribute_proto value)
{
    value.name = (char *)name;
    attribute_proto *attribute = km_clone(graph->arena, &value, 1, sizeof value);
    APPEND(graph, last_node(graph), attribute, attribute);
}

km_tensor km_onnx_with(km_onnx *graph, km_tensor result, const char *attribute, int64_t value)
{
    set_attribute(graph, attribute, ATTRIBUTE(INT, .has_i = true, .i = value));
    return result;
}

/* A LabelEncoder, with its two lists under the names that say which is the keys. */
static km_tensor look_up(km_onnx *graph, km_tensor input, const char *strings_are, const char *const *strings,
                         const char *codes_are, const int64_t *codes, size_t count)
{
    ProtobufCBinaryData *texts = km_alloc(graph->arena, count, sizeof *texts);
    int64_t *numbers = km_alloc(graph->arena, count, sizeof *numbers);
    const km_tensor result = KM_APPLY(graph, "LabelEncoder", input);
    if (graph->arena->failed)
        return NULL;
    for (size_t k = 0; k < count; k++) {
        texts[k] = (ProtobufCBinaryData){strlen(strings[k]), (uint8_t *)strings[k]};
        numbers[k] = codes ? codes[k] : (int64_t)k;
    }
    last_node(graph)->domain = ML_DOMAIN;
    set_attribute(graph, strings_are, ATTRIBUTE(STRINGS, .n_strings = count, .strings = texts));
    set_attribute(graph, codes_are, ATTRIBUTE(INTS, .n_ints = count, .ints = numbers));
    return result;
}

km_tensor km_onnx_encode(km_onnx *graph, km_tensor strings, const char *const *keys, const int64_t *codes, size_t count,
                         int64_t otherwise)
{
    const km_tensor found = look_up(graph, strings, "keys_strings", keys, "values_int64s", codes, count);
    return km_onnx_with(graph, found, "default_int64", otherwise);
}

km_tensor km_onnx_decode(km_onnx *graph, km_tensor positions, const char *const *names, size_t count)
{
    return look_up(graph, positions, "values_strings", names, "keys_int64s", NULL, count);
}

static km_tensor truth(km_onnx *graph)
{
    return km_onnx_with(graph, KM_APPLY(graph, "Cast", km_onnx_integer(graph, 1)), "to", KM_ONNX_BOOL);
}

km_onnx_loop km_onnx_begin_loop(km_onnx *graph, km_tensor trips, km_tensor start)
{
    km_onnx_loop loop = {.trips = trips, .start = start, .outer = graph->scope};
    open_scope(graph, fresh_name(graph));
    loop.trip = add_input(graph, fresh_name(graph), KM_ONNX_INT64, scalar_shape(graph));
    add_input(graph, fresh_name(graph), KM_ONNX_BOOL, scalar_shape(graph));
    loop.state = add_input(graph, fresh_name(graph), KM_ONNX_DOUBLE, NULL);
    return loop;
}

km_tensor km_onnx_end_loop(km_onnx *graph, km_onnx_loop loop, km_tensor next, km_tensor again)
{
    graph_proto *body = graph->scope;
    if (graph->arena->failed)
        return NULL;
    add_output(graph, fresh_name(graph), KM_ONNX_BOOL, scalar_shape(graph), again ? again : body->input[1]->name);
    add_output(graph, fresh_name(graph), KM_ONNX_DOUBLE, NULL, next);
    graph->scope = loop.outer;
    const km_tensor at_first = truth(graph), last = KM_APPLY(graph, "Loop", loop.trips, at_first, loop.start);
    set_attribute(graph, "body", ATTRIBUTE(GRAPH, .g = body));
    return last;
}

static bool *need_of(const km_onnx *graph, bool *needed, km_tensor tensor)
{
    return &needed[km_dictionary_find(&graph->names, tensor, strlen(tensor))];
}

/* A node comes after its inputs, so one backward pass finds all that the outputs need. */
static void prune(const km_onnx *graph, graph_proto *scope, bool *needed)
{
    size_t nodes = 0, constants = 0;
    for (size_t k = 0; k < scope->n_output; k++)
        *need_of(graph, needed, scope->output[k]->name) = true;
    for (size_t n = scope->n_node; n--;) {
        const node_proto *node = scope->node[n];
        if (!*need_of(graph, needed, node->output[0]))
            continue;
        for (size_t k = 0; k < node->n_input; k++)
            *need_of(graph, needed, node->input[k]) = true;
        if (node->n_attribute && node->attribute[0]->g)
            prune(graph, node->attribute[0]->g, needed);
    }
    for (size_t n = 0; n < scope->n_node; n++)
        if (*need_of(graph, needed, scope->node[n]->output[0]))
            scope->node[nodes++] = scope->node[n];
    for (size_t k = 0; k < scope->n_initializer; k++)
        if (*need_of(graph, needed, scope->initializer[k]->name))
            scope->initializer[constants++] = scope->initializer[k];
    scope->n_node = nodes;
    scope->n_initializer = constants;
}

static void import_operators(km_onnx *graph, KmOnnx__ModelProto *model, const char *domain, int64_t version)
{
    KmOnnx__OperatorSetIdProto *set = NEW(graph, operator_set_id_proto);
    if (!set)
        return;
    set->domain = (char *)domain;
    set->has_version = true;
    set->version = version;
    APPEND(graph, model, opset_import, set);
}

static void add_metadata(km_onnx *graph, KmOnnx__ModelProto *model, const char *key, const char *value)
{
    KmOnnx__StringStringEntryProto *entry = NEW(graph, string_string_entry_proto);
    if (!entry)
        return;
    entry->key = (char *)key;
    entry->value = (char *)value;
    APPEND(graph, model, metadata_props, entry);
}

typedef struct {
    ProtobufCBuffer base;
    FILE *stream;
} stream_buffer;

static void write_bytes(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    if (size)
        fwrite(bytes, 1, size, ((stream_buffer *)buffer)->stream);
}

static km_status refuse_size(km_context *ctx)
{
    return km_fail(ctx, KM_EOPTION,
                   "ONNX cannot hold a model of more than 2 GB, and this one is larger once its points and "
                   "coefficients are dense; fit with --nystrom, or with --kernel linear");
}

km_status km_onnx_write(km_context *ctx, km_onnx *graph, const char *const *metadata, size_t pairs, km_output *output)
{
    KmOnnx__ModelProto model = KM_ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = "kernmach";
    model.producer_version = KM_VERSION;
    model.graph = graph->scope;
    import_operators(graph, &model, "", OPSET);
    import_operators(graph, &model, ML_DOMAIN, ML_OPSET);
    for (size_t k = 0; k < pairs; k++)
        add_metadata(graph, &model, metadata[2 * k], metadata[2 * k + 1]);
    bool *needed = km_alloc(graph->arena, graph->names.count, sizeof *needed);
    if (graph->constant_bytes > KM_ONNX_MOST_BYTES)
        return refuse_size(ctx);
    KM_TRY(km_arena_check(ctx, graph->arena));
    prune(graph, model.graph, needed);
    if (km_onnx__model_proto__get_packed_size(&model) > KM_ONNX_MOST_BYTES)
        return refuse_size(ctx);
    stream_buffer buffer = {{write_bytes}, km_output_stream(output)};
    km_onnx__model_proto__pack_to_buffer(&model, &buffer.base);
    return km_output_flush(ctx, output);
}
