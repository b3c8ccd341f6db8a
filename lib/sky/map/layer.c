#include "sky/map/layer.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

enum { IMAGE, PIXEL, VALUE, VARIANCE, FACTOR, COLUMNS_MAX };

static const char PLAIN_LAYOUT[] = "image:int,pixel:int,value:f32";
static const char WEIGHTED_LAYOUT[] = "image:int,pixel:int,value:f32,variance:f32";
static const char FULL_LAYOUT[] = "image:int,pixel:int,value:f32,variance:f32,factor:f32";

int
sky_layer_declare(struct kv_header *header, struct sky_layer_tables *tables, struct error *err)
{
	if (kv_declare(header, "plain", PLAIN_LAYOUT, err) == NULL ||
	    kv_declare(header, "weighted", WEIGHTED_LAYOUT, err) == NULL ||
	    kv_declare(header, "full", FULL_LAYOUT, err) == NULL)
		return -1;
	return sky_layer_find(header, tables, err);
}

int
sky_layer_find(const struct kv_header *header, struct sky_layer_tables *tables, struct error *err)
{
	if ((tables->plain = kv_need_table(header, "plain", PLAIN_LAYOUT, err)) == NULL ||
	    (tables->weighted = kv_need_table(header, "weighted", WEIGHTED_LAYOUT, err)) == NULL)
		return -1;
	tables->full = kv_find_table(header, "full");
	return tables->full == NULL || kv_need_table(header, "full", FULL_LAYOUT, err) != NULL ? 0
	                                                                                       : -1;
}

struct spans {
	int64_t firsts[SKY_BLOCK], lengths[SKY_BLOCK];
	size_t count, pixels;
};

/* Each row less the NaN at its ends; spans that touch are joined. */
static void
find_spans(const float *values, struct spans *spans)
{
	spans->count = spans->pixels = 0;
	for (int64_t row = 0, last_end = -1; row < SKY_BLOCK; row++) {
		int64_t first = row * SKY_BLOCK, end = first + SKY_BLOCK;

		while (first < end && isnan(values[first]))
			first++;
		while (first < end && isnan(values[end - 1]))
			end--;
		if (first == end)
			continue;
		if (first != last_end) {
			spans->firsts[spans->count] = first;
			spans->lengths[spans->count++] = 0;
		}
		spans->lengths[spans->count - 1] += end - first;
		spans->pixels += (size_t)(end - first);
		last_end = end;
	}
}

static void
put_spans(struct buffer *out, const float *values, const struct spans *spans)
{
	for (size_t i = 0; i < spans->count; i++)
		kv_put_floats(out, values + spans->firsts[i], (size_t)spans->lengths[i]);
}

int
sky_layer_encode(const struct sky_layer *layer, size_t image, uint64_t key,
                 const struct sky_layer_tables *tables, struct buffer *out, struct error *err)
{
	struct spans spans;

	find_spans(layer->values, &spans);
	if (spans.pixels == 0)
		return 0;
	const size_t start = kv_begin(out);
	kv_put_constant(out, (int64_t)image + 1);
	kv_put_runs(out, spans.firsts, spans.lengths, spans.count, 1);
	put_spans(out, layer->values, &spans);
	if (layer->has_variances)
		put_spans(out, layer->variances, &spans);
	if (layer->has_factors)
		put_spans(out, layer->factors, &spans);
	const struct kv_table *table = layer->has_factors     ? tables->full
	                               : layer->has_variances ? tables->weighted
	                                                      : tables->plain;
	return kv_end(out, start, key, table, spans.pixels, err) < 0 ? -1 : 1;
}

static void
fill(float *block, float value)
{
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		block[i] = value;
}

/* What decoding one block needs. */
struct decoding {
	struct sky_stack *stack;
	const struct sky_input_stats *inputs;
	bool has_variances, has_factors; /* of the record in hand */
};

static struct sky_layer *
add_layer(struct sky_stack *stack, size_t image, const struct sky_entry *entry, struct error *err)
{
	if (stack->count == BUFFER_COUNT(&stack->store, struct sky_stacked)) {
		struct sky_stacked *item = buffer_extend(&stack->store, sizeof *item);

		if (item == NULL) {
			error_memory(err);
			return NULL;
		}
		item->layer = memory_aligned(sizeof *item->layer, err);
	}
	stack->items = BUFFER_ITEMS(&stack->store, struct sky_stacked);
	struct sky_stacked *item = &stack->items[stack->count];
	*item = (struct sky_stacked){image, entry, item->layer};
	if (item->layer != NULL)
		BUFFER_ITEMS(&stack->slots, uint32_t)[image] = (uint32_t)++stack->count;
	return item->layer;
}

/* Find or start an image's layer, which stays NULL if the image is not used. */
static int
layer_of(const struct decoding *decoding, int64_t number, bool will_be_filled,
         struct sky_layer **layer, struct error *err)
{
	struct sky_stack *stack = decoding->stack;

	*layer = NULL;
	if (number < 1 || number > (int64_t)decoding->inputs->count ||
	    decoding->inputs->entries[number - 1].state == SKY_ABSENT)
		return error_set(err, "no fact describes image %" PRId64 "; keep all the # lines",
		                 number);
	const struct sky_entry *entry = &decoding->inputs->entries[number - 1];
	const uint32_t slot = BUFFER_ITEMS(&stack->slots, uint32_t)[number - 1];
	if (entry->state != SKY_USED)
		return 0;
	if (slot > 0) {
		*layer = stack->items[slot - 1].layer;
		return (*layer)->has_variances == decoding->has_variances &&
		                       (*layer)->has_factors == decoding->has_factors
		               ? 0
		               : error_set(err, "image %" PRId64 " is in two tables", number);
	}
	if ((*layer = add_layer(stack, (size_t)number - 1, entry, err)) == NULL)
		return -1;
	(*layer)->has_variances = decoding->has_variances;
	(*layer)->has_factors = decoding->has_factors;
	if (!will_be_filled)
		fill((*layer)->values, NAN);
	if (!will_be_filled && decoding->has_variances)
		fill((*layer)->variances, 1);
	if (!will_be_filled && decoding->has_factors)
		fill((*layer)->factors, 1);
	return 0;
}

static int
copy_span(struct sky_layer *layer, int64_t first, int64_t length, const struct kv_view *views,
          size_t row, struct error *err)
{
	const size_t size = (size_t)length * sizeof(float);

	if (first < 0 || first > SKY_BLOCK_PIXELS - length)
		return error_set(err, "pixel %" PRId64 " lies outside its block", first);
	memcpy(layer->values + first, views[VALUE].bytes + row * sizeof(float), size);
	if (layer->has_variances)
		memcpy(layer->variances + first, views[VARIANCE].bytes + row * sizeof(float), size);
	if (layer->has_factors)
		memcpy(layer->factors + first, views[FACTOR].bytes + row * sizeof(float), size);
	return 0;
}

/* A record as a mapper wrote it. */
static int
decode_spans(const struct decoding *decoding, const struct kv_record *record,
             const struct kv_view *views, struct error *err)
{
	const struct kv_view *pixels = &views[PIXEL];
	const bool is_whole = pixels->values.count == 1 && record->rows == SKY_BLOCK_PIXELS;
	struct sky_layer *layer;

	if (layer_of(decoding, views[IMAGE].values.base, is_whole, &layer, err) < 0)
		return -1;
	for (size_t span = 0, row = 0; layer != NULL && span < pixels->values.count; span++) {
		const int64_t length = kv_packed_at(&pixels->lengths, span);

		if (copy_span(layer, kv_packed_at(&pixels->values, span), length, views, row, err) <
		    0)
			return -1;
		row += (size_t)length;
	}
	return 0;
}

/* A record that has been through the text form, with its rows in any order. */
static int
decode_rows(const struct decoding *decoding, const struct kv_batch *batch,
            const struct kv_view *views, struct error *err)
{
	for (size_t row = 0; row < batch->rows; row++) {
		struct sky_layer *layer;

		if (layer_of(decoding, kv_ints(batch, IMAGE)[row], false, &layer, err) < 0 ||
		    (layer != NULL &&
		     copy_span(layer, kv_ints(batch, PIXEL)[row], 1, views, row, err) < 0))
			return -1;
	}
	return 0;
}

static int
decode_record(struct decoding *decoding, const struct kv_record *record,
              const struct kv_header *header, const struct sky_layer_tables *tables,
              struct error *err)
{
	struct kv_view views[COLUMNS_MAX];

	decoding->has_factors = tables->full != NULL && record->table == tables->full->index;
	decoding->has_variances = decoding->has_factors || record->table == tables->weighted->index;
	if (!decoding->has_variances && record->table != tables->plain->index)
		return error_set(err, "holds a table that coadd does not know");
	if (kv_view(record, kv_table_at(header, record->table), views, err) < 0)
		return -1;
	if (!views[IMAGE].in_runs && views[IMAGE].values.width == 0 && views[PIXEL].in_runs &&
	    views[PIXEL].step == 1)
		return decode_spans(decoding, record, views, err);
	if (kv_decode(&decoding->stack->batch, header, record, err) < 0)
		return -1;
	return decode_rows(decoding, &decoding->stack->batch, views, err);
}

static int
compare_images(const void *left, const void *right)
{
	const struct sky_stacked *a = left, *b = right;

	return (a->image > b->image) - (a->image < b->image);
}

/* A pixel with no usable variance has no weight. */
static void
blank_weightless(struct sky_layer *layer)
{
	for (int i = 0; i < SKY_BLOCK_PIXELS; i++)
		layer->values[i] = ((layer->variances[i] > 0) & (layer->variances[i] <= FLT_MAX))
		                           ? layer->values[i]
		                           : NAN;
}

int
sky_stack_decode(struct sky_stack *stack, const char *records, size_t size,
                 const struct kv_header *header, const struct sky_layer_tables *tables,
                 const struct sky_input_stats *inputs, struct error *err)
{
	struct decoding decoding = {.stack = stack, .inputs = inputs};

	if (stack->slots.size == 0 &&
	    buffer_zeros(&stack->slots, inputs->count, sizeof(uint32_t)) == NULL)
		return error_memory(err);
	while (stack->count > 0)
		BUFFER_ITEMS(&stack->slots, uint32_t)[stack->items[--stack->count].image] = 0;
	for (const char *at = records; at < records + size;) {
		const struct kv_record record = kv_record_at(at);

		if (decode_record(&decoding, &record, header, tables, err) < 0)
			return -1;
		at += record.size;
	}
	if (stack->count > 1)
		qsort(stack->items, stack->count, sizeof *stack->items, compare_images);
	for (size_t i = 0; i < stack->count; i++)
		if (stack->items[i].layer->has_variances)
			blank_weightless(stack->items[i].layer);
	return 0;
}

void
sky_stack_free(struct sky_stack *stack)
{
	for (size_t i = 0; i < BUFFER_COUNT(&stack->store, struct sky_stacked); i++)
		free(BUFFER_ITEMS(&stack->store, struct sky_stacked)[i].layer);
	buffer_free(&stack->store);
	buffer_free(&stack->slots);
	kv_batch_free(&stack->batch);
}
