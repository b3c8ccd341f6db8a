#include "xpcs/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "kv/kv.h"

enum { GROUPS_MAX = 1 << 20, NAME_BYTES = 64 };

static const char *const AXIS_FACTS[] = {"xpcs.axis.1", "xpcs.axis.2"};

static const uint32_t NONE = UINT32_MAX;

/* Groups as they are met.  A static bin should lie in one dynamic bin, so the chains are short. */
struct found_group {
	struct xpcs_group group;
	uint32_t number, next_of_sbin;
};

int
xpcs_check_shape(const char *name, uint32_t rows, uint32_t cols, uint32_t frame_rows,
                 uint32_t frame_cols, struct error *err)
{
	if (rows == frame_rows && cols == frame_cols)
		return 0;
	return error_set(err,
	                 "%s: is %" PRIu32 " x %" PRIu32 ", but the frames are %" PRIu32
	                 " x %" PRIu32 " (rows x columns); %s",
	                 name, rows, cols, frame_rows, frame_cols,
	                 rows == frame_cols && cols == frame_rows
	                         ? "it seems to be transposed"
	                         : "use one made for this detector");
}

const char *
xpcs_axis_column(enum xpcs_coordinate along, size_t axis)
{
	if (along == XPCS_COORDINATES)
		return axis == 0 ? "dim0" : "dim1";
	return along > XPCS_PHI ? xpcs_coordinate_names[along] : NULL;
}

/* How many values say where a bin lies: q and phi, and its place on any other axes. */
static size_t
values_per_bin(const struct xpcs_layout *layout)
{
	return layout->axes[0] > XPCS_PHI || layout->axes[1] > XPCS_PHI ? 4 : 2;
}

static size_t
blocks_in(const struct xpcs_group *group)
{
	return ((size_t)group->pixels + XPCS_BLOCK - 1) / XPCS_BLOCK;
}

static void
number_blocks(struct xpcs_layout *layout)
{
	for (struct xpcs_group *group = layout->groups;
	     group < layout->groups + layout->group_count; group++) {
		group->first_block = (uint32_t)layout->block_count;
		layout->block_count += blocks_in(group);
		while (blocks_in(group) > (size_t)1 << layout->shift)
			layout->shift++;
	}
}

static int
make_whole(struct xpcs_layout *layout, struct error *err)
{
	if ((layout->groups = memory_zeros(1, sizeof *layout->groups, err)) == NULL)
		return -1;
	layout->group_count = 1;
	layout->groups->pixels = layout->rows * layout->cols;
	number_blocks(layout);
	return 0;
}

/* Leave in `places` the number of each pixel's group among those `found`. */
static int
find_groups(const struct xpcs_qmap *qmap, uint32_t *places, struct buffer *found, struct error *err)
{
	uint32_t *first_of_sbin =
		memory_zeros((size_t)qmap->fine.bin_count + 1, sizeof *first_of_sbin, err);

	if (first_of_sbin == NULL)
		return -1;
	memset(first_of_sbin, 0xff, ((size_t)qmap->fine.bin_count + 1) * sizeof *first_of_sbin);
	for (size_t pixel = 0; pixel < (size_t)qmap->rows * qmap->cols; pixel++) {
		const uint32_t qbin = qmap->dynamic.labels[pixel], sbin = qmap->fine.labels[pixel];
		uint32_t at = first_of_sbin[sbin];

		places[pixel] = NONE;
		if (!qmap->mask[pixel] || qbin == 0 || sbin == 0)
			continue;
		while (at < BUFFER_COUNT(found, struct found_group) &&
		       BUFFER_ITEMS(found, struct found_group)[at].group.qbin != qbin)
			at = BUFFER_ITEMS(found, struct found_group)[at].next_of_sbin;
		if (at >= BUFFER_COUNT(found, struct found_group)) {
			at = (uint32_t)BUFFER_COUNT(found, struct found_group);
			buffer_append(
				found,
				&(struct found_group){{qbin, sbin, 0, 0}, at, first_of_sbin[sbin]},
				sizeof(struct found_group));
			first_of_sbin[sbin] = at;
			if (found->failed || at == GROUPS_MAX)
				break;
		}
		BUFFER_ITEMS(found, struct found_group)[at].group.pixels++;
		places[pixel] = at;
	}
	free(first_of_sbin);
	if (BUFFER_COUNT(found, struct found_group) > GROUPS_MAX)
		return error_set(err, "has over %d pairs of a dynamic and a static bin",
		                 GROUPS_MAX);
	return found->size > 0 ? buffer_check(found, err)
	                       : error_set(err, "leaves no pixel in any bin");
}

static int
compare_groups(const void *left, const void *right)
{
	const struct xpcs_group *a = left, *b = right;

	return a->qbin != b->qbin ? (a->qbin > b->qbin) - (a->qbin < b->qbin)
	                          : (a->sbin > b->sbin) - (a->sbin < b->sbin);
}

static int
place_groups(struct xpcs_layout *layout, struct found_group *found, struct error *err)
{
	const size_t count = layout->group_count, pixels = (size_t)layout->rows * layout->cols;

	if ((layout->groups = memory_zeros(count, sizeof *layout->groups, err)) == NULL)
		return -1;
	uint32_t *next_place = memory_zeros(count, sizeof *next_place, err);
	if (next_place == NULL)
		return -1;
	qsort(found, count, sizeof *found, compare_groups);
	for (size_t i = 0; i < count; i++)
		layout->groups[i] = found[i].group;
	number_blocks(layout);
	for (size_t i = 0; i < count; i++)
		next_place[found[i].number] = layout->groups[i].first_block * XPCS_BLOCK;
	for (size_t pixel = 0; pixel < pixels; pixel++)
		if (layout->places[pixel] != NONE)
			layout->places[pixel] = next_place[layout->places[pixel]]++;
	free(next_place);
	layout->hash = hash_bytes(hash_bytes(0, layout->groups, count * sizeof *layout->groups),
	                          layout->places, pixels * sizeof *layout->places);
	return 0;
}

static struct xpcs_bin *
copy_bins(const struct xpcs_partition *partition, size_t *count, struct error *err)
{
	struct xpcs_bin *bins = memory_zeros(partition->bin_count, sizeof *bins, err);

	*count = partition->bin_count;
	return bins == NULL ? NULL : memcpy(bins, partition->bins, *count * sizeof *bins);
}

static int
make_binned(struct xpcs_layout *layout, const struct xpcs_qmap *qmap, struct error *err)
{
	struct buffer found = {0};
	int status = find_groups(qmap, layout->places, &found, err);

	for (size_t axis = 0; axis < 2; axis++)
		layout->axes[axis] = xpcs_axis_coordinate(qmap, axis);
	layout->group_count = BUFFER_COUNT(&found, struct found_group);
	if (status == 0)
		status = place_groups(layout, BUFFER_ITEMS(&found, struct found_group), err);
	buffer_free(&found);
	if (status < 0 ||
	    (layout->qbins = copy_bins(&qmap->dynamic, &layout->qbin_count, err)) == NULL ||
	    (layout->sbins = copy_bins(&qmap->fine, &layout->sbin_count, err)) == NULL)
		return -1;
	return xpcs_samples_take(layout, qmap, err);
}

int
xpcs_layout_make(struct xpcs_layout *layout, uint32_t rows, uint32_t cols,
                 const struct xpcs_qmap *qmap, const char *qmap_name, struct error *err)
{
	*layout = (struct xpcs_layout){.rows = rows, .cols = cols, .binned = qmap != NULL};
	if (qmap != NULL &&
	    xpcs_check_shape(qmap_name, qmap->rows, qmap->cols, rows, cols, err) < 0)
		return -1;
	if ((layout->places = memory_zeros((size_t)rows * cols, sizeof *layout->places, err)) ==
	    NULL)
		return -1;
	if (qmap != NULL)
		return make_binned(layout, qmap, err) < 0 ? error_at(err, "%s", qmap_name) : 0;
	for (uint32_t pixel = 0; pixel < rows * cols; pixel++)
		layout->places[pixel] = pixel;
	return make_whole(layout, err);
}

int
xpcs_layout_place(struct xpcs_layout *layout, const struct xpcs_qmap *qmap, const char *qmap_name,
                  struct error *err)
{
	struct xpcs_layout made;

	if (layout->binned && qmap == NULL)
		return error_misuse(
			err,
			"only the q-map tells where the stream's pixels lie; give it with --qmap");
	int status = xpcs_layout_make(&made, layout->rows, layout->cols,
	                              layout->binned ? qmap : NULL, qmap_name, err);
	if (status == 0 &&
	    (made.hash != layout->hash || made.block_count != layout->block_count ||
	     made.qbin_count != layout->qbin_count || made.sbin_count != layout->sbin_count))
		status = error_set(err,
		                   "%s: is not the q-map that xpcs-map was given; to bin "
		                   "afterwards, run xpcs-map without one",
		                   qmap_name);
	layout->places = made.places;
	made.places = NULL;
	xpcs_layout_free(&made);
	return status;
}

void
xpcs_layout_free(struct xpcs_layout *layout)
{
	free(layout->groups);
	free(layout->qbins);
	free(layout->sbins);
	free(layout->places);
	free(layout->shells);
	buffer_free(&layout->samples);
	*layout = (struct xpcs_layout){0};
}

/* A fact "xpcs.KIND.NUMBER" that holds a few numbers, with commas between them. */
static int
write_list(struct kv_header *header, const char *kind, size_t number, const double *values,
           size_t count, struct error *err)
{
	char name[NAME_BYTES], text[4 * NUMBER_TEXT_MAX];

	snprintf(name, sizeof name, "xpcs.%s.%07zu", kind, number);
	for (size_t i = 0, used = 0; i < count; i++) {
		used += number_format_double(text + used, values[i]);
		text[used++] = i + 1 < count ? ',' : '\0';
	}
	return kv_set(header, name, text, err);
}

static int
read_list(const struct kv_header *header, const char *kind, size_t number, double *values,
          size_t count, struct error *err)
{
	char name[NAME_BYTES];

	snprintf(name, sizeof name, "xpcs.%s.%07zu", kind, number);
	const char *text = kv_get(header, name);
	for (size_t i = 0; i < count; i++) {
		const size_t size = text != NULL ? strcspn(text, ",") : 0;

		if (size == 0 || !number_parse_double(text, size, &values[i]))
			return error_set(err, "the fact %s is missing or damaged", name);
		text += size + (text[size] == ',');
	}
	return 0;
}

static int
write_bins(struct kv_header *header, const char *kind, const struct xpcs_bin *bins, size_t count,
           size_t values, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (write_list(
			    header, kind, i + 1,
			    (double[]){bins[i].q, bins[i].phi, bins[i].along[0], bins[i].along[1]},
			    values, err) < 0)
			return -1;
	return 0;
}

int
xpcs_layout_write(const struct xpcs_layout *layout, struct kv_header *header, struct error *err)
{
	char hash[NAME_BYTES] = "none";

	if (layout->binned)
		snprintf(hash, sizeof hash, "%016" PRIx64, layout->hash);
	if (kv_set_int(header, "xpcs.rows", layout->rows, err) < 0 ||
	    kv_set_int(header, "xpcs.cols", layout->cols, err) < 0 ||
	    kv_set(header, "xpcs.map", hash, err) < 0)
		return -1;
	if (!layout->binned)
		return 0;
	if (kv_set_int(header, KV_SPLIT_SHIFT_FACT, layout->shift, err) < 0 ||
	    kv_set_int(header, "xpcs.groups", (int64_t)layout->group_count, err) < 0 ||
	    kv_set_int(header, "xpcs.qbins", (int64_t)layout->qbin_count, err) < 0 ||
	    kv_set_int(header, "xpcs.sbins", (int64_t)layout->sbin_count, err) < 0)
		return -1;
	for (size_t i = 0; i < layout->group_count; i++) {
		const struct xpcs_group *group = &layout->groups[i];

		if (write_list(header, "group", i + 1,
		               (double[]){group->qbin, group->sbin, group->pixels}, 3, err) < 0)
			return -1;
	}
	const size_t values = values_per_bin(layout);
	for (size_t axis = 0; values > 2 && axis < 2; axis++) {
		const char *name = xpcs_coordinate_names[layout->axes[axis]];

		if (kv_set(header, AXIS_FACTS[axis], name != NULL ? name : "other", err) < 0)
			return -1;
	}
	if (write_bins(header, "qbin", layout->qbins, layout->qbin_count, values, err) < 0 ||
	    xpcs_samples_write(layout, header, err) < 0)
		return -1;
	return write_bins(header, "sbin", layout->sbins, layout->sbin_count, values, err);
}

static int
read_bins(const struct kv_header *header, const char *kind, struct xpcs_bin **bins, size_t *count,
          size_t value_count, struct error *err)
{
	char name[NAME_BYTES];
	int64_t stated;

	snprintf(name, sizeof name, "xpcs.%ss", kind);
	if (kv_get_int(header, name, 1, XPCS_BINS_MAX, &stated, err) < 0 ||
	    (*bins = memory_zeros(*count = (size_t)stated, sizeof **bins, err)) == NULL)
		return -1;
	for (size_t i = 0; i < *count; i++) {
		double values[4] = {0};

		if (read_list(header, kind, i + 1, values, value_count, err) < 0)
			return -1;
		(*bins)[i] = (struct xpcs_bin){values[0], values[1], {values[2], values[3]}};
	}
	return 0;
}

static int
read_groups(struct xpcs_layout *layout, const struct kv_header *header, struct error *err)
{
	double pixels_left = (double)layout->rows * layout->cols;
	int64_t count;

	if (kv_get_int(header, "xpcs.groups", 1, GROUPS_MAX, &count, err) < 0 ||
	    (layout->groups = memory_zeros((size_t)count, sizeof *layout->groups, err)) == NULL)
		return -1;
	for (size_t i = 0; i < (size_t)count; i++, layout->group_count++) {
		struct xpcs_group *group = &layout->groups[i];
		double values[3];

		if (read_list(header, "group", i + 1, values, 3, err) < 0)
			return -1;
		if (values[0] >= 1 && values[0] <= (double)layout->qbin_count && values[1] >= 1 &&
		    values[1] <= (double)layout->sbin_count && values[2] >= 1 &&
		    values[2] <= pixels_left)
			*group = (struct xpcs_group){(uint32_t)values[0], (uint32_t)values[1],
			                             (uint32_t)values[2], 0};
		if (group->pixels == 0 || (i > 0 && compare_groups(group - 1, group) >= 0))
			return error_set(err, "group %zu does not fit the stream's bins and pixels",
			                 i + 1);
		pixels_left -= group->pixels;
	}
	number_blocks(layout);
	return 0;
}

int
xpcs_layout_read(struct xpcs_layout *layout, const struct kv_header *header, struct error *err)
{
	const char *hash = kv_get(header, "xpcs.map");
	int64_t rows, cols;

	*layout = (struct xpcs_layout){0};
	if (hash == NULL)
		return error_set(err, "the stream lacks the fact xpcs.map");
	if (kv_get_int(header, "xpcs.rows", 1, XPCS_PIXELS_MAX, &rows, err) < 0 ||
	    kv_get_int(header, "xpcs.cols", 1, XPCS_PIXELS_MAX / rows, &cols, err) < 0)
		return -1;
	layout->rows = (uint32_t)rows;
	layout->cols = (uint32_t)cols;
	layout->binned = strcmp(hash, "none") != 0;
	if (!layout->binned)
		return make_whole(layout, err);
	layout->hash = strtoull(hash, NULL, 16);
	for (size_t axis = 0; axis < 2; axis++) {
		const char *name = kv_get(header, AXIS_FACTS[axis]);

		while (name != NULL && layout->axes[axis] < XPCS_COORDINATES &&
		       strcmp(name, xpcs_coordinate_names[layout->axes[axis]]) != 0)
			layout->axes[axis]++;
	}
	if (read_bins(header, "qbin", &layout->qbins, &layout->qbin_count, values_per_bin(layout),
	              err) < 0 ||
	    read_bins(header, "sbin", &layout->sbins, &layout->sbin_count, values_per_bin(layout),
	              err) < 0)
		return -1;
	return read_groups(layout, header, err) < 0 ? -1 : xpcs_samples_read(layout, header, err);
}

size_t
xpcs_group_of_block(const struct xpcs_layout *layout, size_t block)
{
	size_t low = 0, high = layout->group_count;

	while (high - low > 1) {
		const size_t middle = (low + high) / 2;

		*(layout->groups[middle].first_block <= block ? &low : &high) = middle;
	}
	return low;
}

uint64_t
xpcs_key_of(const struct xpcs_layout *layout, size_t block)
{
	const size_t group = xpcs_group_of_block(layout, block);

	return ((uint64_t)group << layout->shift | (block - layout->groups[group].first_block)) + 1;
}

int
xpcs_block_of(const struct xpcs_layout *layout, uint64_t key, struct xpcs_block_id *id,
              struct error *err)
{
	const uint64_t group = (key - 1) >> layout->shift,
		       within = (key - 1) - (group << layout->shift);

	if (group >= layout->group_count || within >= blocks_in(&layout->groups[group]))
		return error_set(err, "key %" PRIu64 " names no block of pixels", key);
	const size_t left = layout->groups[group].pixels - within * XPCS_BLOCK;
	*id = (struct xpcs_block_id){group, layout->groups[group].first_block + within,
	                             left < XPCS_BLOCK ? left : XPCS_BLOCK};
	return 0;
}

bool
xpcs_block_is_missing(const struct xpcs_layout *layout, const struct kv_header *header,
                      size_t block)
{
	return !kv_tally_has_shard(header, xpcs_key_of(layout, block),
	                           layout->binned ? layout->shift : 0);
}
