#include "xpcs/mean.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kv/kv.h"
#include "xpcs/corr/block.h"

struct adder {
	struct xpcs_event_tables tables;
	struct xpcs_layout layout;
	struct xpcs_run run;
	struct block block;
	double *sums;      /* per place; NaN once masked */
	struct buffer lit; /* of bool, per frame: whether it has events */
};

static int
place_pixels(struct adder *adder, const char *path, struct error *err)
{
	struct xpcs_qmap qmap = {0};

	if (path != NULL && !adder->layout.binned)
		return error_misuse(err, "--qmap is for a stream that xpcs-map made with one");
	if (path != NULL && xpcs_qmap_read(&qmap, path, err) < 0)
		return -1;
	const int status =
		xpcs_layout_place(&adder->layout, path != NULL ? &qmap : NULL, path, err);
	xpcs_qmap_free(&qmap);
	return status;
}

static int
add_record(struct adder *adder, const struct kv_record *record, struct error *err)
{
	struct block *block = &adder->block;
	struct xpcs_block_id id;

	if (xpcs_block_of(&adder->layout, record->key, &id, err) < 0)
		return -1;
	xpcs_block_start(block, id.pixels);
	if (xpcs_block_add(block, record, &adder->tables, err) < 0)
		return -1;
	double *sums = adder->sums + id.block * XPCS_BLOCK;
	for (size_t i = 0; i < block_events(block); i++)
		sums[BUFFER_ITEMS(&block->slots, uint8_t)[i]] +=
			BUFFER_ITEMS(&block->values, float)[i];
	for (size_t slot = 0; block->masked_count > 0 && slot < id.pixels; slot++)
		sums[slot] = block->masked[slot] ? NAN : sums[slot];
	for (size_t i = 0; i < BUFFER_COUNT(&block->bursts, struct burst); i++) {
		const uint32_t frame = BUFFER_ITEMS(&block->bursts, struct burst)[i].frame;

		while (adder->lit.size <= frame && !adder->lit.failed)
			buffer_char(&adder->lit, false);
		if (adder->lit.failed)
			return error_memory(err);
		adder->lit.data[frame] = true;
	}
	return 0;
}

static int
add_all(struct adder *adder, struct kv_reader *reader, const char *qmap, bool incomplete,
        struct error *err)
{
	struct kv_header *header = kv_header_of(reader);
	struct kv_record record;
	int status = 0;

	if (xpcs_need_events(header, &adder->tables, err) < 0 ||
	    xpcs_layout_read(&adder->layout, header, err) < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	if (place_pixels(adder, qmap, err) < 0 ||
	    (adder->sums = memory_zeros(adder->layout.block_count * XPCS_BLOCK, sizeof *adder->sums,
	                                err)) == NULL)
		return -1;
	while (status == 0 && (status = kv_next(reader, &record, err)) > 0)
		status = add_record(adder, &record, err) < 0
		                 ? error_at(err, "%s", kv_reader_name(reader))
		                 : 0;
	if (status < 0 ||
	    kv_tally_check(header, (struct kv_demand){KV_EVERYTHING, true, 0, incomplete}, err) <
	            0 ||
	    xpcs_write_missing_parts(header, err) < 0)
		return -1;
	if (!xpcs_shards_are_alike(header))
		return error_set(err,
		                 "the shards lack different parts; give the same parts of each");
	for (size_t block = 0; incomplete && block < adder->layout.block_count; block++)
		if (xpcs_block_is_missing(&adder->layout, header, block))
			for (size_t slot = 0; slot < XPCS_BLOCK; slot++)
				adder->sums[block * XPCS_BLOCK + slot] = NAN;
	return xpcs_run_read(&adder->run, header, err);
}

static int
divide(const struct adder *adder, struct xpcs_plane *mean, struct error *err)
{
	const struct xpcs_layout *layout = &adder->layout;
	const struct xpcs_run *run = &adder->run;
	const size_t pixels = (size_t)layout->rows * layout->cols;

	/* Only a long average that turns out to hold a bad frame leaves events in a gap. */
	for (size_t frame = 0; frame < adder->lit.size; frame++)
		if (adder->lit.data[frame] &&
		    (frame >= run->frames || xpcs_spans_touch(&run->gaps, frame, frame + 1)))
			return error_set(err,
			                 "frame %zu has events but is bad or outside the run; run "
			                 "xpcs-map without --average",
			                 frame);
	*mean = (struct xpcs_plane){layout->rows, layout->cols,
	                            memory_zeros(pixels, sizeof(float), err), run->geometry};
	for (size_t pixel = 0; mean->values != NULL && pixel < pixels; pixel++) {
		const uint32_t place = layout->places[pixel];

		mean->values[pixel] =
			place == XPCS_NO_PLACE
				? NAN
				: (float)(adder->sums[place] * run->scale / run->good_frames);
	}
	return mean->values == NULL ? -1 : 0;
}

int
xpcs_mean(struct kv_reader *reader, const char *qmap, bool incomplete, struct xpcs_plane *mean,
          struct error *err)
{
	struct adder adder = {0};
	const int status =
		add_all(&adder, reader, qmap, incomplete, err) < 0 ? -1 : divide(&adder, mean, err);

	xpcs_layout_free(&adder.layout);
	xpcs_run_free(&adder.run);
	xpcs_block_free(&adder.block);
	buffer_free(&adder.lit);
	free(adder.sums);
	return status;
}
