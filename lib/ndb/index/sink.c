#include "ndb/index/sink.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"

#define KIND "ndb.runs"
#define VERSION_FACT "ndb.version"

/* The numbers are in the order of struct ndb_facts and of struct ndb_run. */
#define FILE_LAYOUT_1                                                                              \
	"path:text,source:text,description:text,runs:int,size:int,mtime:int,fingerprint:int,"      \
	"tail:int,tolerance:int,leaps:int,flags:int,rate:int,near:int,invalid:int,leftover:int,"   \
	"unreadable:int"
#define FILE_LAYOUT_2                                                                              \
	FILE_LAYOUT_1 ",head:int,partial:int,low_hz:int,high_hz:int,tuning1_hz:int,"               \
		      "tuning2_hz:int,target:text,project:text"
#define RUN_LAYOUT                                                                                 \
	"start:int,count:int,offset:int,band:int,pol:int,thread:int,phase:int,stride:int,"         \
	"burst:int,num:int,den:int,bytes:int,bands:int,pols:int"

enum { PATH, SOURCE, DESCRIPTION, TARGET, PROJECT, TEXTS };
enum { RUNS_COLUMN = DESCRIPTION + 1, FACTS_COLUMN, RECORD_ROWS = 1 << 14 };

static const struct file_table {
	const char *layout;
	size_t facts, texts;
} file_tables[NDB_VERSION + 1] = {
	[1] = {FILE_LAYOUT_1, offsetof(struct ndb_facts, head) / sizeof(int64_t), DESCRIPTION + 1},
	[2] = {FILE_LAYOUT_2, NDB_FACT_NUMBERS, TEXTS}};

struct loaded_file {
	uint64_t key;
	char *texts[TEXTS];
	int64_t run_count;
	struct ndb_facts facts;
};

struct loaded_run {
	uint64_t key;
	struct ndb_run run;
};

struct load {
	int64_t version;
	struct buffer files; /* of struct loaded_file */
	struct buffer runs;  /* of struct loaded_run */
};

static int
check_header(const struct kv_header *header, int64_t *version, struct error *err)
{
	if (kv_need_kind(header, KIND, "ndb-index writes them when given no --db", err) < 0 ||
	    kv_get_int(header, VERSION_FACT, 1, NDB_VERSION, version, err) < 0 ||
	    kv_need_table(header, "file", file_tables[*version].layout, err) == NULL ||
	    kv_need_table(header, "run", RUN_LAYOUT, err) == NULL)
		return -1;
	return kv_table_count(header) == 2
	               ? 0
	               : error_set(err, "has tables that do not belong to an index");
}

int
ndb_sink_stream(struct ndb_sink *sink, const char *path, bool text, struct kv_reader *from,
                struct error *err)
{
	sink->version = NDB_VERSION;
	if (from != NULL && check_header(kv_header_of(from), &sink->version, err) < 0)
		return error_at(err, "%s", kv_reader_name(from));
	if (kv_declare(&sink->header, "file", file_tables[sink->version].layout, err) == NULL ||
	    kv_declare(&sink->header, "run", RUN_LAYOUT, err) == NULL ||
	    kv_set(&sink->header, "kind", KIND, err) < 0 ||
	    kv_set_int(&sink->header, VERSION_FACT, sink->version, err) < 0)
		return -1;
	sink->writer = kv_create(path, text, &sink->header, err);
	return sink->writer != NULL ? 0 : -1;
}

static void
add_numbers(struct kv_batch *batch, const void *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int64_t number;

		memcpy(&number, (const char *)numbers + i * sizeof number, sizeof number);
		kv_add_int(batch, number);
	}
}

static void
take_numbers(const struct kv_batch *batch, size_t row, size_t column, void *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		memcpy((char *)numbers + i * sizeof(int64_t), kv_ints(batch, column + i) + row,
		       sizeof(int64_t));
}

static int
write_file(struct ndb_sink *sink, const struct ndb_entry *entry, const struct buffer *runs,
           struct error *err)
{
	const char *const texts[TEXTS] = {entry->path, entry->source, entry->description,
	                                  entry->target, entry->project};
	const struct file_table *table = &file_tables[sink->version];
	const uint64_t key = 1 + hash_text(0, entry->path) % KV_KEY_MAX;
	const size_t count = BUFFER_COUNT(runs, struct ndb_run);
	struct kv_batch *batch = &sink->batch;

	if (kv_batch_start(batch, kv_find_table(&sink->header, "file"), err) < 0)
		return -1;
	for (size_t i = 0; i < RUNS_COLUMN; i++)
		kv_add_text(batch, texts[i], strlen(texts[i]));
	kv_add_int(batch, (int64_t)count);
	add_numbers(batch, &entry->facts, table->facts);
	for (size_t i = TARGET; i < size_min(table->texts, TEXTS); i++)
		kv_add_text(batch, texts[i], strlen(texts[i]));
	if (kv_write_batch(sink->writer, key, batch, err) < 0 ||
	    kv_batch_start(batch, kv_find_table(&sink->header, "run"), err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		add_numbers(batch, BUFFER_ITEMS(runs, struct ndb_run) + i, NDB_RUN_NUMBERS);
		if ((batch->rows == RECORD_ROWS || i + 1 == count) &&
		    kv_write_batch(sink->writer, key, batch, err) < 0)
			return -1;
	}
	return 0;
}

int
ndb_sink_put(struct ndb_sink *sink, const struct ndb_entry *entry, const struct buffer *runs,
             struct error *err)
{
	return sink->store != NULL ? ndb_store_put(sink->store, entry, runs, err)
	                           : write_file(sink, entry, runs, err);
}

int
ndb_sink_close(struct ndb_sink *sink, int status, struct error *err)
{
	if (sink->writer != NULL)
		status = kv_finish(sink->writer, status, err);
	ndb_store_close(sink->store);
	kv_batch_free(&sink->batch);
	kv_header_free(&sink->header);
	return status;
}

static int
take_file(struct load *load, uint64_t key, const struct kv_batch *batch, size_t row,
          struct error *err)
{
	const struct file_table *table = &file_tables[load->version];
	struct loaded_file *file = buffer_extend(&load->files, sizeof *file);

	if (file == NULL)
		return error_memory(err);
	*file = (struct loaded_file){.key = key, .run_count = kv_ints(batch, RUNS_COLUMN)[row]};
	take_numbers(batch, row, FACTS_COLUMN, &file->facts, table->facts);
	for (size_t i = 0; i < TEXTS; i++) {
		const size_t column = i < TARGET ? i : FACTS_COLUMN + table->facts + i - TARGET;
		size_t size = 0;
		const char *text = i < table->texts ? kv_text(batch, column, row, &size) : "";

		if ((file->texts[i] = strndup(size > 0 ? text : "", size)) == NULL)
			return error_memory(err);
	}
	if (file->texts[PATH][0] != '/' || !ndb_facts_are_valid(&file->facts))
		return error_set(err, "key %" PRIu64 ": the row of a file is damaged", key);
	return 0;
}

static int
take_run(struct load *load, uint64_t key, const struct kv_batch *batch, size_t row,
         struct error *err)
{
	struct loaded_run loaded = {.key = key};

	take_numbers(batch, row, 0, &loaded.run, NDB_RUN_NUMBERS);
	if (!ndb_run_is_valid(&loaded.run))
		return error_set(err, "key %" PRIu64 ": the row of a run is damaged", key);
	buffer_append(&load->runs, &loaded, sizeof loaded);
	return buffer_check(&load->runs, err);
}

static int
take_record(struct load *load, const struct kv_header *header, const struct kv_record *record,
            struct kv_batch *batch, struct error *err)
{
	const bool is_file = record->table == kv_find_table(header, "file")->index;

	/* Equal rows pack into a few bytes, but no two runs or files are equal. */
	if (record->rows > record->size)
		return error_set(err, "key %" PRIu64 ": rows are repeated", record->key);
	if (kv_decode(batch, header, record, err) < 0)
		return -1;
	for (size_t row = 0; row < batch->rows; row++)
		if ((is_file ? take_file : take_run)(load, record->key, batch, row, err) < 0)
			return -1;
	return 0;
}

static int
read_all(struct load *load, struct kv_reader *reader, struct error *err)
{
	struct kv_batch batch = {0};
	struct kv_record record;
	int status;

	if (check_header(kv_header_of(reader), &load->version, err) < 0)
		return error_at(err, "%s", kv_reader_name(reader));
	while ((status = kv_next(reader, &record, err)) > 0)
		if (take_record(load, kv_header_of(reader), &record, &batch, err) < 0) {
			status = error_at(err, "%s", kv_reader_name(reader));
			break;
		}
	kv_batch_free(&batch);
	return status;
}

/* Both kinds of row begin with their key. */
static int
compare_keys(const void *left, const void *right)
{
	const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static int
compare_paths(const void *left, const void *right)
{
	const struct loaded_file *a = left, *b = right;

	return strcmp(a->texts[PATH], b->texts[PATH]);
}

/* Gather the runs of a file; those of the load are in order of key. */
static int
gather(const struct load *load, const struct loaded_file *file, struct buffer *runs,
       struct error *err)
{
	const struct loaded_run *all = BUFFER_ITEMS(&load->runs, struct loaded_run);
	const size_t count = BUFFER_COUNT(&load->runs, struct loaded_run);
	const struct loaded_run *at =
		count > 0 ? bsearch(&file->key, all, count, sizeof *all, compare_keys) : NULL;

	runs->size = 0;
	while (at != NULL && at > all && at[-1].key == file->key)
		at--;
	for (; at != NULL && at < all + count && at->key == file->key; at++)
		buffer_append(runs, &at->run, sizeof at->run);
	if (buffer_check(runs, err) < 0)
		return -1;
	if (runs->size == 0 || (int64_t)BUFFER_COUNT(runs, struct ndb_run) != file->run_count)
		return error_set(err,
		                 "%s: the streams hold %zu of its runs, not %" PRId64
		                 "; give each file once, and all its rows",
		                 file->texts[PATH], BUFFER_COUNT(runs, struct ndb_run),
		                 file->run_count);
	ndb_runs_sort(runs);
	return 0;
}

/* With no sink, only check, so that a faulty stream changes nothing. */
static int
put_all(const struct load *load, struct ndb_sink *sink, struct error *err)
{
	struct buffer runs = {0};
	size_t runs_used = 0;
	int status = 0;

	for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&load->files, struct loaded_file); i++) {
		const struct loaded_file *file = BUFFER_ITEMS(&load->files, struct loaded_file) + i;
		const struct ndb_entry entry = {file->texts[PATH],        file->texts[SOURCE],
		                                file->texts[DESCRIPTION], file->facts,
		                                file->texts[TARGET],      file->texts[PROJECT]};

		status = gather(load, file, &runs, err);
		if (status == 0 && sink != NULL)
			status = ndb_sink_put(sink, &entry, &runs, err);
		runs_used += BUFFER_COUNT(&runs, struct ndb_run);
	}
	buffer_free(&runs);
	if (status == 0 && runs_used != BUFFER_COUNT(&load->runs, struct loaded_run))
		return error_set(
			err, "the streams hold runs whose file is missing; keep all rows of a key");
	return status;
}

int64_t
ndb_sink_load(struct ndb_sink *sink, struct kv_reader *reader, struct kv_demand demand,
              struct error *err)
{
	struct load load = {0};
	const bool whole =
		read_all(&load, reader, err) == 0 &&
		kv_tally_check(kv_header_of(reader), demand, err) == 0 &&
		(sink->store != NULL || kv_inherit(&sink->header, kv_header_of(reader), err) == 0);
	struct loaded_file *files = BUFFER_ITEMS(&load.files, struct loaded_file);
	const size_t count = BUFFER_COUNT(&load.files, struct loaded_file);

	if (whole && count > 0 && load.runs.size > 0) {
		qsort(files, count, sizeof *files, compare_paths);
		qsort(load.runs.data, BUFFER_COUNT(&load.runs, struct loaded_run),
		      sizeof(struct loaded_run), compare_keys);
	}
	const bool done = whole && put_all(&load, NULL, err) == 0 && put_all(&load, sink, err) == 0;
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < TEXTS; j++)
			free(files[i].texts[j]);
	buffer_free(&load.files);
	buffer_free(&load.runs);
	return done ? (int64_t)count : -1;
}
