#include "ndb/format/recording.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "ndb/format/format.h"

#define FILL "\x44\x33\x22\x11"

enum {
	HEADER_READ_BYTES = 256,
	SEARCH_STEP = 1 << 16,
	FILL_PROBE_BYTES = 16,
	FILL_PROBE_STEP = 512, /* packets are longer */
	BLANK_BYTES = 64
};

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
	if (verdict == NDB_JUNK && frame->bytes > 0 &&
	    ndb_recording_is_fill(file, offset, FILL_PROBE_BYTES))
		return NDB_INVALID;
	return verdict;
}

bool
ndb_recording_is_fill(struct ndb_recording *file, int64_t offset, int64_t size)
{
	for (int64_t done = 0; done < size; done += 4) {
		const uint8_t *word = ndb_recording_view(file, offset + done, 4);

		if (word == NULL || memcmp(word, FILL, 4) != 0)
			return false;
	}
	return true;
}

bool
ndb_recording_is_blank(struct ndb_recording *file, int64_t offset)
{
	const uint8_t *bytes = ndb_recording_view(file, offset, BLANK_BYTES);

	return bytes != NULL && memcmp(bytes, bytes + 4, BLANK_BYTES - 4) == 0 &&
	       (ndb_little(bytes, 4) == 0 || memmem(FILL FILL, 8, bytes, 4) != NULL);
}

bool
ndb_holds_fill(struct ndb_recording *file, const struct ndb_run *frame)
{
	for (int64_t at = frame->bytes % FILL_PROBE_STEP; at <= frame->bytes; at += FILL_PROBE_STEP)
		if (ndb_recording_is_fill(file, frame->offset + at - FILL_PROBE_BYTES,
		                          FILL_PROBE_BYTES))
			return true;
	return false;
}

void
ndb_set_band(struct ndb_recording *file, double one_mhz, double other_mhz)
{
	if (!(one_mhz + other_mhz > 0 && fabs(one_mhz) < 1e9 && fabs(other_mhz) < 1e9))
		return;
	file->low_hz = int_max(llround(1e6 * fmin(one_mhz, other_mhz)), 0);
	file->high_hz = llround(1e6 * fmax(one_mhz, other_mhz));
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

int64_t
ndb_recording_fingerprint(struct ndb_recording *file, int64_t size, int64_t tail)
{
	const int64_t places[] = {0, size - tail};
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const size_t wanted = (size_t)int_min(NDB_FINGERPRINT_BYTES, size - places[i]);
		const uint8_t *bytes = ndb_recording_view(file, places[i], wanted);

		if (bytes == NULL)
			return -1;
		hash = hash_bytes(hash, bytes, wanted);
	}
	return (uint32_t)hash;
}

int64_t
ndb_recording_head(struct ndb_recording *file)
{
	const int64_t size = int_min(file->size, NDB_FINGERPRINT_BYTES);

	return 1 + ndb_recording_fingerprint(file, size, size);
}

bool
ndb_recording_is_untouched(const struct ndb_recording *file, const struct ndb_facts *facts)
{
	return file->size == facts->size && file->mtime == facts->mtime;
}

enum ndb_presence
ndb_entry_presence(const struct ndb_entry *entry)
{
	struct stat status;

	if (access(entry->path, R_OK) < 0 || stat(entry->path, &status) < 0 ||
	    status.st_size < entry->facts.size)
		return NDB_ABSENT;
	return status.st_size == entry->facts.size && mtime_of(&status) == entry->facts.mtime
	               ? NDB_UNTOUCHED
	               : NDB_PRESENT_BUT_CHANGED;
}

bool
ndb_recording_continues(struct ndb_recording *file, const struct ndb_facts *facts)
{
	return facts->tail > 0 && file->size >= facts->size &&
	       ndb_recording_fingerprint(file, facts->size, facts->tail) == facts->fingerprint;
}
