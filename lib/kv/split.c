#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/output.h"
#include "kv/kv.h"
#include "kv/shuffle.h"

struct shard {
	struct buffer path;
	struct kv_header header;
	struct kv_writer *writer;
	struct output *lines;
	bool has_lines;
};

/* Give a shard the input's facts.  Sums go to the first alone, so that they are counted once. */
static int
share_facts(struct shard *shard, const struct kv_header *input, bool with_sums, struct error *err)
{
	size_t count;
	const struct kv_fact *facts = kv_facts_under(input, "", &count);

	for (size_t i = 0; i < count; i++)
		if ((with_sums || facts[i].merge != KV_SUM) &&
		    kv_merge_fact(&shard->header, &facts[i], err) < 0)
			return -1;
	return 0;
}

static int
share_cells(struct shard *shard, struct part which, const struct kv_header *input,
            struct error *err)
{
	for (size_t i = 0; i < BUFFER_COUNT(&input->cells, struct kv_cell); i++) {
		struct kv_cell cell = BUFFER_ITEMS(&input->cells, struct kv_cell)[i];

		if (cell.shard.count > 1)
			return error_set(err,
			                 "is already shard %" PRIu32 "/%" PRIu32
			                 "; split a mapper's output once",
			                 cell.shard.index, cell.shard.count);
		cell.shard = which;
		buffer_append(&shard->header.cells, &cell, sizeof cell);
	}
	return buffer_check(&shard->header.cells, err);
}

static int
split_stream(struct kv_reader *reader, struct shard *shards, uint32_t count, bool text,
             struct error *err)
{
	const struct kv_header *input = kv_header_of(reader);
	struct kv_record record;
	int64_t shift = 0;
	int status;

	if (kv_get(input, KV_SPLIT_SHIFT_FACT) != NULL &&
	    kv_get_int(input, KV_SPLIT_SHIFT_FACT, 0, 53, &shift, err) < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	for (struct shard *shard = shards; shard < shards + count; shard++) {
		if (kv_copy_tables(&shard->header, input, err) < 0 ||
		    share_facts(shard, input, false, err) < 0)
			return -1;
		shard->writer = kv_create(shard->path.data, text, &shard->header, err);
		if (shard->writer == NULL)
			return -1;
	}
	while ((status = kv_next(reader, &record, err)) > 0)
		if (kv_write(shards[kv_shard_of(record.key, (uint32_t)shift, count) - 1].writer,
		             &record, err) < 0)
			return -1;
	for (uint32_t i = 0; status == 0 && i < count; i++)
		if (share_facts(&shards[i], input, i == 0, err) < 0 ||
		    share_cells(&shards[i], (struct part){i + 1, count}, input, err) < 0)
			return error_at(err, "%s", kv_reader_name(reader));
	return status;
}

static int
split_pairs(struct kv_either *input, struct shard *shards, uint32_t count, struct error *err)
{
	struct sorter_item pair;
	int status;

	for (uint32_t i = 0; i < count; i++)
		if ((shards[i].lines = output_open(shards[i].path.data, err)) == NULL)
			return -1;
	while ((status = kv_next_pair(input, &pair, err)) > 0) {
		struct shard *shard = &shards[hash_bytes(0, pair.bytes, pair.name_size) % count];

		shard->has_lines = true;
		if (output_write(shard->lines, pair.bytes, pair.size, err) < 0 ||
		    output_write(shard->lines, "\n", 1, err) < 0)
			return -1;
	}
	for (uint32_t i = 0; status == 0 && i < count; i++)
		if (!shards[i].has_lines)
			status = output_write(shards[i].lines, "\n", 1, err);
	return status;
}

static void
allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int
kv_split(struct kv_either *input, uint32_t count, struct kv_destination to, struct error *err)
{
	if (count == 0 || count > KV_SHARDS_MAX)
		return error_misuse(err, "the number of shards must be from 1 to %d",
		                    KV_SHARDS_MAX);
	struct shard *shards = memory_zeros(count, sizeof *shards, err);
	int status = 0;

	if (shards == NULL)
		return -1;
	allow_many_files();
	for (uint32_t i = 0; status == 0 && i < count; i++) {
		buffer_printf(&shards[i].path, "%s%" PRIu32, to.path, i + 1);
		buffer_string(&shards[i].path);
		status = buffer_check(&shards[i].path, err);
	}
	if (status == 0)
		status = input->stream != NULL
		                 ? split_stream(input->stream, shards, count, to.text, err)
		                 : split_pairs(input, shards, count, err);
	for (struct shard *shard = shards; shard < shards + count; shard++) {
		status = input->stream != NULL ? kv_finish(shard->writer, status, err)
		                               : output_close(shard->lines, status, err);
		kv_header_free(&shard->header);
		buffer_free(&shard->path);
	}
	free(shards);
	return status;
}
