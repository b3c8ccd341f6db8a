#include "ndb/format/recording.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "ndb/format/format.h"

enum {
	HEADER_READ_BYTES = 256,
	SEARCH_STEP = 1 << 16,
	FIRST_HEADER_WITHIN = 1 << 20,
	FINGERPRINT_BYTES = 4096
};

/* VDIF comes last, as it has no sync word and is known only by its consistency. */
static const struct ndb_format *const formats[] = {&ndb_muser, &ndb_mark5b, &ndb_drx, &ndb_guppi,
                                                   &ndb_vdif};

static int64_t
mtime_of(const struct stat *status)
{
	return (int64_t)((uint64_t)status->st_mtim.tv_sec * NDB_SECOND +
	                 (uint64_t)status->st_mtim.tv_nsec);
}

int
ndb_recording_open(struct ndb_recording *file, const char *path, struct error *err)
{
	struct stat status;

	*file = (struct ndb_recording){.path = path, .read_ahead = HEADER_READ_BYTES};
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &status) < 0)
		return error_system(err, "%s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(err, "%s: is not a regular file", path);
	file->size = status.st_size;
	file->mtime = mtime_of(&status);
	return 0;
}

void
ndb_recording_close(struct ndb_recording *file)
{
	if (file->path != NULL && file->fd >= 0)
		close(file->fd);
	buffer_free(&file->window);
	file->path = NULL;
}

const uint8_t *
ndb_recording_view(struct ndb_recording *file, int64_t offset, size_t size)
{
	const int64_t end = offset + (int64_t)size;

	if (file->failed || offset < 0 || end > file->size)
		return NULL;
	if (offset < file->window_offset ||
	    end > file->window_offset + (int64_t)file->window.size) {
		const int64_t ahead = int_min(offset + (int64_t)file->read_ahead, file->size);
		const size_t wanted = (size_t)(int_max(end, ahead) - offset);
		void *room = buffer_array(&file->window, wanted, 1);

		file->window_offset = offset;
		file->failed = buffer_check(&file->window, &file->failure) < 0 ||
		               io_read_at(file->fd, room, wanted, (uint64_t)offset, file->path,
		                          &file->failure) < 0;
		if (file->failed)
			return NULL;
	}
	return (const uint8_t *)file->window.data + (offset - file->window_offset);
}

int
ndb_recording_check(const struct ndb_recording *file, struct error *err)
{
	if (file->failed)
		*err = file->failure;
	return file->failed ? -1 : 0;
}

int64_t
ndb_recording_search(struct ndb_recording *file, int64_t from, int64_t limit)
{
	const struct ndb_sync *sync = &file->sync;
	const int64_t extra = (int64_t)sync->size - 1;

	limit = int_min(limit, file->size - sync->offset - extra);
	while (sync->size > 0 && from < limit) {
		/* Use up the window first, so that close matches do not each cost a read. */
		const int64_t at = from + sync->offset;
		const int64_t held = file->window_offset + (int64_t)file->window.size - extra - at;
		const int64_t step = int_min(
			limit - from, at >= file->window_offset && held > 0 ? held : SEARCH_STEP);
		const uint8_t *bytes = ndb_recording_view(file, at, (size_t)(step + extra));

		if (bytes == NULL)
			break;
		const uint8_t *found =
			memmem(bytes, (size_t)(step + extra), sync->bytes, sync->size);
		if (found != NULL)
			return from + (found - bytes);
		from += step;
	}
	return -1;
}

enum ndb_verdict
ndb_recording_read(struct ndb_recording *file, int64_t offset, struct ndb_run *frame)
{
	*frame = (struct ndb_run){
		.offset = offset, .count = 1, .burst = 1, .band = NDB_NONE, .pol = NDB_NONE};
	const enum ndb_verdict verdict = file->format->read(file, frame);

	frame->stride = frame->bytes;
	return verdict;
}

static bool
starts_at(struct ndb_recording *file, const struct ndb_format *format, int64_t offset)
{
	file->format = format;
	file->first = offset;
	return format->recognise(file);
}

/* For a file that begins inside a frame, or with a damaged one. */
static bool
starts_later(struct ndb_recording *file, const struct ndb_format *format)
{
	file->sync = format->sync;
	for (int64_t at = 0; (at = ndb_recording_search(file, at + 1, FIRST_HEADER_WITHIN)) > 0;)
		if (starts_at(file, format, at))
			return true;
	return false;
}

static bool
find_format(struct ndb_recording *file)
{
	if (file->settings.description != NULL)
		return starts_at(file, &ndb_described, 0);
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (starts_at(file, formats[i], 0))
			return true;
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (starts_later(file, formats[i]))
			return true;
	return false;
}

int
ndb_recording_identify(struct ndb_recording *file, const struct ndb_settings *settings,
                       struct error *err)
{
	file->settings = *settings;
	if (!find_format(file))
		return ndb_recording_check(file, err);
	file->sync = file->format->sync;
	const int status = file->format->prepare(file, err);
	if (ndb_recording_check(file, err) < 0)
		return -1;
	if (status < 0)
		return error_at(err, "%s", file->path);
	if (settings->source != NULL)
		snprintf(file->source, sizeof file->source, "%s", settings->source);
	return 1;
}

struct ndb_settings
ndb_entry_settings(const struct ndb_entry *entry)
{
	const struct ndb_facts *facts = &entry->facts;

	return (struct ndb_settings){
		.source = facts->flags & NDB_SOURCE_GIVEN ? entry->source : NULL,
		.description = entry->description[0] != '\0' ? entry->description : NULL,
		.rate = facts->flags & NDB_RATE_GIVEN ? facts->rate : 0,
		.near = facts->near,
		.posix_seconds = facts->flags & NDB_POSIX_SECONDS};
}

static int64_t
fingerprint(struct ndb_recording *file, int64_t last, int64_t size)
{
	const int64_t places[] = {0, last};
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const size_t wanted = (size_t)int_min(FINGERPRINT_BYTES, size - places[i]);
		const uint8_t *bytes = ndb_recording_view(file, places[i], wanted);

		if (bytes == NULL)
			return -1;
		hash = hash_bytes(hash, bytes, wanted);
	}
	return (uint32_t)hash;
}

int64_t
ndb_recording_fingerprint(struct ndb_recording *file, int64_t last)
{
	return fingerprint(file, last, file->size);
}

bool
ndb_recording_is_untouched(const struct ndb_recording *file, const struct ndb_facts *facts)
{
	struct stat status;

	return fstat(file->fd, &status) == 0 && status.st_size == facts->size &&
	       mtime_of(&status) == facts->mtime;
}

bool
ndb_recording_continues(struct ndb_recording *file, const struct ndb_facts *facts)
{
	return facts->tail > 0 && file->size >= facts->size &&
	       fingerprint(file, facts->size - facts->tail, facts->size) == facts->fingerprint;
}
