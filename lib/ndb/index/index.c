#include "ndb/index/index.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/report.h"
#include "base/threads.h"
#include "base/watch.h"
#include "kv/text.h"
#include "ndb/format/format.h"
#include "ndb/index/known.h"
#include "ndb/index/scan.h"
#include "ndb/index/walk.h"

enum file_state { INDEXED, UNCHANGED, RENAMED, PASSED_OVER, FAULTY };

/* One worker's file. */
struct task {
	const struct ndb_path *path;
	struct buffer stored;      /* its record in the store; empty if there is none */
	bool replaced;             /* that record is of other content */
	struct ndb_record earlier; /* the record of this content, under this path or another */
	const char *old_path;      /* if the file has moved */
	struct ndb_recording file;
	struct ndb_findings found;
	enum file_state state;
	struct error fault;
};

struct indexer {
	struct ndb_sink *sink;
	const struct ndb_indexing *job;
	struct ndb_outcome *outcome;
	const struct ndb_path *paths;
	size_t taken, given, count;
	char *store_path;
	pthread_mutex_t store_lock;
	struct ndb_known known;
	struct buffer old_paths; /* of const char *, into `known` */
	struct task *tasks;
};

/* To open and close one of these would drop SQLite's locks. */
static bool
is_store_file(const struct indexer *indexer, const char *path)
{
	static const char *const endings[] = {"", "-wal", "-shm", "-journal"};
	const size_t size = indexer->store_path != NULL ? strlen(indexer->store_path) : 0;

	for (size_t i = 0; size > 0 && i < COUNT_OF(endings); i++)
		if (strncmp(path, indexer->store_path, size) == 0 &&
		    strcmp(path + size, endings[i]) == 0)
			return true;
	return false;
}

/* What folders hold besides frames: logs and notes, indexes, streams, pictures, empty files. */
static bool
is_other_kind(struct ndb_recording *file)
{
	static const char *const magics[] = {"SQLite format 3", KV_MAGIC, "\211PNG", "%PDF"};
	const size_t size = (size_t)int_min(file->size, 256);
	const uint8_t *head = size > 0 ? ndb_recording_view(file, 0, size) : NULL;

	if (head == NULL)
		return size == 0;
	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (size >= strlen(magics[i]) && memcmp(head, magics[i], strlen(magics[i])) == 0)
			return true;
	for (size_t i = 0; i < size; i++)
		if (head[i] < ' ' && head[i] != '\t' && head[i] != '\n' && head[i] != '\r')
			return false;
	return memchr(head, '\n', size) != NULL && !ndb_dada.recognise(file);
}

static bool
same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* Fill in the settings that the user did not give from the entry; returns whether the two then
 * agree. */
static bool
inherit(struct ndb_settings *settings, const struct ndb_entry *entry)
{
	const struct ndb_settings before = ndb_entry_settings(entry);

	if (settings->source == NULL)
		settings->source = before.source;
	if (settings->description == NULL)
		settings->description = before.description;
	if (settings->rate == 0)
		settings->rate = before.rate;
	if (settings->near == 0)
		settings->near = before.near;
	settings->posix_seconds |= before.posix_seconds;
	/* A setting that the format does not use was not kept, and makes no difference. */
	return same_text(settings->source, before.source) &&
	       same_text(settings->description, before.description) &&
	       (before.near == 0 || settings->near == before.near) &&
	       (entry->facts.rate == 0 ||
	        (settings->rate == before.rate && settings->posix_seconds == before.posix_seconds));
}

static enum file_state
read_file(struct task *task, const struct ndb_settings *settings, bool scan, bool grown)
{
	struct ndb_recording *file = &task->file;
	const struct ndb_facts *facts = &task->earlier.entry.facts;
	const int known = ndb_recording_identify(file, settings, &task->fault);

	if (known == 0)
		error_fill(&task->fault, ERROR_DATA, "%s: %s", file->path,
		           file->size == 0 ? "is empty"
		                           : "is not MUSER, VDIF, Mark 4, Mark 5B, DRX, GUPPI, "
		                             "PSRDADA or SIGPROC, or is damaged; "
		                             "describe its frames with --format, or leave it out");
	if (known <= 0)
		return FAULTY;
	const bool resume = grown && !file->needs_rescan && file->first == file->preamble &&
	                    facts->unreadable == 0 && facts->rate == file->rate && facts->head != 0;
	if (ndb_scan(file, scan, resume ? &task->earlier : NULL, &task->found, &task->fault) < 0)
		return FAULTY;
	return INDEXED;
}

/* For a file whose content is that of task->earlier, or continues it. */
static enum file_state
update(struct task *task, const struct ndb_indexing *job)
{
	struct ndb_recording *file = &task->file;
	const struct ndb_record *earlier = &task->earlier;
	const struct ndb_facts *facts = &earlier->entry.facts;
	const bool scanned = facts->flags & NDB_SCANNED;
	/* A copy may have been damaged on its way, so it is read for itself. */
	const bool is_copy = task->old_path == NULL && strcmp(earlier->entry.path, file->path) != 0;
	struct ndb_settings settings = job->settings;
	const bool reusable = inherit(&settings, &earlier->entry) && (scanned || !job->scan) &&
	                      !is_copy && !ndb_record_is_outdated(earlier);

	if (!reusable || !ndb_recording_is_untouched(file, facts))
		return read_file(task, &settings, job->scan || scanned,
		                 reusable && file->size > facts->size);
	if (task->old_path == NULL)
		return UNCHANGED;
	task->found.entry = earlier->entry;
	task->found.entry.path = file->path;
	return ndb_record_runs(earlier, &task->found.runs, &task->fault) == 0 ? RENAMED : FAULTY;
}

/* Look for the file's content under other paths: 1, 0, or -1 if the store fails. */
static int
find_elsewhere(struct indexer *indexer, struct task *task, struct error *err)
{
	pthread_mutex_lock(&indexer->store_lock);
	const int status = ndb_known_load(&indexer->known, indexer->sink->store, err);
	pthread_mutex_unlock(&indexer->store_lock);
	const struct ndb_record *twin =
		status == 0 ? ndb_known_find(&indexer->known, &task->file) : NULL;

	if (twin == NULL)
		return status;
	task->earlier = *twin;
	task->old_path = ndb_has_vanished(twin->entry.path) ? twin->entry.path : NULL;
	return 1;
}

/* Set task->state.  Only a failing store is an error. */
static int
examine(struct indexer *indexer, struct task *task, struct error *err)
{
	const struct ndb_indexing *job = indexer->job;
	struct ndb_recording *file = &task->file;

	task->state = FAULTY;
	if (ndb_recording_open(file, task->path->path, &task->fault) < 0)
		return 0;
	const bool stored = task->stored.size > 0 &&
	                    ndb_record_open(&task->earlier, file->path, task->stored.data,
	                                    task->stored.size, &task->fault) == 0;
	int known = stored && ndb_recording_continues(file, &task->earlier.entry.facts);
	struct ndb_settings settings = job->settings;

	/* The same recording, though it has been cut short or was filled in place. */
	if (stored && !known && !job->force && !ndb_recording_is_blank(file, 0) &&
	    ndb_recording_head(file) == task->earlier.entry.facts.head)
		inherit(&settings, &task->earlier.entry);
	if (ndb_recording_check(file, &task->fault) < 0)
		return 0;
	task->replaced = task->stored.size > 0 && !known;
	if (!task->path->named && !known && is_other_kind(file)) {
		task->state = PASSED_OVER;
		return 0;
	}
	if (!known && indexer->sink->store != NULL &&
	    (known = find_elsewhere(indexer, task, err)) < 0)
		return -1;
	task->state = known && !job->force ? update(task, job)
	                                   : read_file(task, &settings, job->scan, false);
	return 0;
}

static int
take(void *context, int worker, struct error *err)
{
	struct indexer *indexer = context;
	struct task *task = &indexer->tasks[worker];

	if (indexer->taken == indexer->count)
		return 0;
	task->path = &indexer->paths[indexer->taken++];
	if (indexer->sink->store == NULL)
		return 1;
	pthread_mutex_lock(&indexer->store_lock);
	const int status =
		ndb_store_get(indexer->sink->store, task->path->path, &task->stored, err);
	pthread_mutex_unlock(&indexer->store_lock);
	return status < 0 ? -1 : 1;
}

static int
work(void *context, int worker, struct error *err)
{
	struct indexer *indexer = context;
	struct task *task = &indexer->tasks[worker];

	buffer_free(&task->found.runs);
	task->replaced = false;
	task->old_path = NULL;
	task->state = PASSED_OVER;
	const int status =
		is_store_file(indexer, task->path->path) ? 0 : examine(indexer, task, err);

	ndb_recording_close(&task->file);
	return status;
}

static void
add_totals(const struct ndb_findings *found, struct ndb_outcome *outcome)
{
	outcome->faulty += found->entry.facts.unreadable > 0;
	outcome->headers_read += found->headers_read;
	for (size_t i = 0; i < BUFFER_COUNT(&found->runs, struct ndb_run); i++, outcome->runs++)
		outcome->frames += BUFFER_ITEMS(&found->runs, struct ndb_run)[i].count;
}

static void
report(const struct task *task, struct ndb_outcome *outcome)
{
	const int64_t unreadable = task->earlier.entry.facts.unreadable;

	switch (task->state) {
	case INDEXED:
		outcome->indexed++;
		ndb_findings_warn(&task->found, &task->file);
		add_totals(&task->found, outcome);
		break;
	case UNCHANGED:
	case RENAMED:
		outcome->unchanged++;
		outcome->faulty += unreadable > 0;
		if (unreadable > 0)
			report_warning("%s: is still damaged: %" PRId64
			               " bytes hold no readable frame",
			               task->path->path, unreadable);
		break;
	case PASSED_OVER:
		outcome->passed_over++;
		break;
	case FAULTY:
		outcome->faulty++;
		report_warning("%s", task->fault.text);
		break;
	}
}

static int
give(void *context, int worker, struct error *err)
{
	struct indexer *indexer = context;
	const struct task *task = &indexer->tasks[worker];
	int status = 0;

	report(task, indexer->outcome);
	if (indexer->sink->store == NULL && task->state != PASSED_OVER &&
	    watch_allow(task->path->path, WATCH_ANY, err) < 0)
		return -1;
	pthread_mutex_lock(&indexer->store_lock);
	if (task->state == INDEXED || task->state == RENAMED) {
		status = ndb_sink_put(indexer->sink, &task->found.entry, &task->found.runs, err);
		if (task->old_path != NULL)
			buffer_append(&indexer->old_paths, &task->old_path, sizeof task->old_path);
	} else if (task->replaced) {
		report_warning("%s: has changed, so its old frames leave the index",
		               task->path->path);
		status = ndb_store_remove(indexer->sink->store, task->path->path, err);
	}
	pthread_mutex_unlock(&indexer->store_lock);
	report_progress("files", ++indexer->given, indexer->count);
	return status < 0 ? -1 : 0;
}

/* This comes last, so that a file is never absent from the index, even after a crash. */
static int
drop_old_paths(struct indexer *indexer, struct error *err)
{
	const char *const *paths = BUFFER_ITEMS(&indexer->old_paths, const char *);

	for (size_t i = 0; i < BUFFER_COUNT(&indexer->old_paths, const char *); i++) {
		const int removed = ndb_store_remove(indexer->sink->store, paths[i], err);

		if (removed < 0)
			return -1;
		indexer->outcome->moved += removed;
	}
	return buffer_check(&indexer->old_paths, err);
}

static int
convey(struct indexer *indexer, struct error *err)
{
	static const struct conveyor steps = {take, work, give};
	const struct ndb_indexing *job = indexer->job;

	if (job->store_path != NULL &&
	    (indexer->store_path = ndb_resolve(job->store_path, err)) == NULL)
		return -1;
	indexer->tasks = memory_zeros((size_t)job->threads, sizeof *indexer->tasks, err);
	int status =
		indexer->tasks != NULL ? threads_convey(job->threads, &steps, indexer, err) : -1;

	if (status == 0)
		status = drop_old_paths(indexer, err);
	for (int i = 0; indexer->tasks != NULL && i < job->threads; i++) {
		buffer_free(&indexer->tasks[i].stored);
		buffer_free(&indexer->tasks[i].found.runs);
	}
	ndb_known_free(&indexer->known);
	buffer_free(&indexer->old_paths);
	free(indexer->tasks);
	free(indexer->store_path);
	return status;
}

/*
 * The source for the tally.  Paths are part of an index's result, so they count; sizes
 * do not, since a recorder may be writing while the parts are made.
 */
static uint64_t
source_of(const struct ndb_listing *listing, const struct ndb_indexing *job)
{
	const struct ndb_settings *settings = &job->settings;
	const int64_t numbers[] = {settings->rate, settings->near, settings->posix_seconds,
	                           job->scan};
	uint64_t hash = hash_bytes(0, numbers, sizeof numbers);

	hash = hash_text(hash, settings->source != NULL ? settings->source : "");
	hash = hash_text(hash, settings->description != NULL ? settings->description : "");
	for (size_t i = 0; i < BUFFER_COUNT(&listing->paths, struct ndb_path); i++)
		hash = hash_text(hash, BUFFER_ITEMS(&listing->paths, struct ndb_path)[i].path);
	return hash;
}

int
ndb_index(struct ndb_sink *sink, struct paths operands, const struct ndb_indexing *job,
          struct ndb_outcome *outcome, struct error *err)
{
	struct ndb_listing listing = {0};
	int status = ndb_walk(operands, job->pattern, job->prune, &listing, err);
	const size_t total = BUFFER_COUNT(&listing.paths, struct ndb_path);
	const size_t first = io_part_start(job->part, total), end = io_part_end(job->part, total);

	*outcome = (struct ndb_outcome){.faulty = listing.problems};
	if (status == 0 && first < end) {
		struct indexer indexer = {sink,
		                          job,
		                          outcome,
		                          BUFFER_ITEMS(&listing.paths, struct ndb_path) + first,
		                          .count = end - first,
		                          .store_lock = PTHREAD_MUTEX_INITIALIZER};

		status = convey(&indexer, err);
	}
	if (status == 0 && sink->store == NULL)
		status = kv_tally_add(&sink->header, source_of(&listing, job), job->part, err);
	ndb_listing_free(&listing);
	return status;
}
