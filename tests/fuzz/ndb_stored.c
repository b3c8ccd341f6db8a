/* The same bytes as a time, a span, frequencies, a store's record and a stream of runs. */
#include <stdlib.h>

#include "base/hash.h"
#include "fuzz.h"
#include "ndb/index/sink.h"

static void
try_text(struct buffer *text)
{
	struct ndb_choice choice = {0};
	struct ndb_ratio span;
	struct error err;
	int64_t time, again;

	IGNORE_FAILURE(ndb_duration_parse(buffer_string(text), &span, &err));
	IGNORE_FAILURE(ndb_choice_add_frequencies(&choice, buffer_string(text), &err));
	ndb_choice_free(&choice);
	if (ndb_time_parse(text->data, text->size, &time, &err) == 0 && time < NDB_TIME_END &&
	    (ndb_time_parse(ndb_time_format(time).text, NDB_TIME_TEXT, &again, &err) < 0 ||
	     again != time))
		abort();
}

/* The checksum is mended, so that changes reach the parser behind it. */
static void
try_record(struct buffer *bytes)
{
	struct ndb_record record;
	struct buffer runs = {0};
	struct ndb_labels wanted = {0};
	struct error err;

	if (bytes->size < sizeof(uint32_t) || ndb_choice_add_list(&wanted.bands, "1,3-5", &err) < 0)
		return;
	const uint32_t sum = (uint32_t)hash_bytes(hash_bytes(0, "/", 1), bytes->data + sizeof sum,
	                                          bytes->size - sizeof sum);
	memcpy(bytes->data, &sum, sizeof sum);
	if (ndb_record_open(&record, "/", bytes->data, bytes->size, &err) == 0)
		IGNORE_FAILURE(ndb_record_runs(&record, &runs, &err));
	for (size_t i = 0; i < BUFFER_COUNT(&runs, struct ndb_run); i++) {
		const struct ndb_run *run = BUFFER_ITEMS(&runs, struct ndb_run) + i;

		if (ndb_run_index(run, ndb_run_frame(run, run->count - 1).start) !=
		            run->count - 1 ||
		    ndb_run_tally(run, 0, run->count, &wanted) > run->count)
			abort();
	}
	if (runs.size > 0 && ndb_entry_span(&record.entry, &runs).start < 0)
		abort();
	ndb_choice_free(&wanted.bands);
	buffer_free(&runs);
}

static void
try_stream(const char *path)
{
	struct ndb_sink sink = {0};
	struct error err;
	struct kv_reader *reader = kv_open((struct paths){&path, 1}, &err);

	if (reader == NULL)
		return;
	if (ndb_sink_stream(&sink, "/dev/null", false, reader, &err) == 0)
		IGNORE_FAILURE(ndb_sink_load(&sink, reader,
		                             (struct kv_demand){.coverage = KV_ANY_CELLS}, &err));
	IGNORE_FAILURE(ndb_sink_close(&sink, -1, &err));
	kv_close(reader);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer bytes = {0};

	buffer_append(&bytes, data, size);
	try_text(&bytes);
	try_record(&bytes);
	try_stream(fuzz_file("runs.kv", data, size));
	buffer_free(&bytes);
	return 0;
}
