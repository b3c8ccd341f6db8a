#include "table/forms/unpack.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"

enum { BLOCK_BYTES = 256 << 10, GZIP_WINDOW = 16 + MAX_WBITS };

struct table_unpacker {
	struct input packed;
	int out;
	pthread_t thread;
	int status;
	struct error error;
	unsigned char block[BLOCK_BYTES];
};

/* Consume the next packed bytes; they last until the next call. */
static la_ssize_t
read_packed(struct archive *archive, void *context, const void **bytes)
{
	struct table_unpacker *job = context;
	const ssize_t seen = input_want(&job->packed, 1, &job->error);

	if (seen < 0 && archive != NULL)
		archive_set_error(archive, errno, "%s", strerror(errno));
	if (seen > 0) {
		*bytes = input_bytes(&job->packed);
		input_consume(&job->packed, (size_t)seen);
	}
	return seen;
}

static int
refuse(struct table_unpacker *job, const char *why)
{
	return error_set(&job->error, "%s: the compressed data are cut short or damaged (%s)",
	                 job->packed.name, why != NULL ? why : "they end too early");
}

static int
write_block(struct table_unpacker *job, size_t size)
{
	return io_write(job->out, job->block, size, job->packed.name, &job->error);
}

/* libarchive does not check gzip's checksum, and so would let damaged digits pass. */
static int
unpack_gzip(struct table_unpacker *job)
{
	z_stream stream = {0};
	int state = inflateInit2(&stream, GZIP_WINDOW),
	    status = state == Z_OK ? 0 : error_memory(&job->error);

	while (status == 0) {
		const void *bytes = stream.next_in;
		const ssize_t size = stream.avail_in > 0 ? (ssize_t)stream.avail_in
		                                         : read_packed(NULL, job, &bytes);

		if (size < 0 || (size == 0 && state == Z_STREAM_END)) {
			status = (int)size;
			break;
		}
		if (state == Z_STREAM_END) /* another member follows */
			inflateReset(&stream);
		stream.next_in = bytes;
		stream.avail_in = (uInt)size;
		stream.next_out = job->block;
		stream.avail_out = BLOCK_BYTES;
		state = inflate(&stream, Z_NO_FLUSH);
		status = state == Z_OK || state == Z_STREAM_END
		                 ? write_block(job, BLOCK_BYTES - stream.avail_out)
		                 : refuse(job, stream.msg);
	}
	inflateEnd(&stream);
	return status;
}

static int
unpack_other(struct table_unpacker *job)
{
	struct archive *archive = archive_read_new();
	struct archive_entry *entry;
	la_ssize_t size = -1;
	int status = 0;

	if (archive == NULL)
		return error_memory(&job->error);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	const int opened = archive_read_open(archive, job, NULL, read_packed, NULL) == ARCHIVE_OK
	                           ? archive_read_next_header(archive, &entry)
	                           : ARCHIVE_FATAL;
	while (opened == ARCHIVE_OK && status == 0 &&
	       (size = archive_read_data(archive, job->block, BLOCK_BYTES)) > 0)
		status = write_block(job, (size_t)size);
	if (size < 0 && opened != ARCHIVE_EOF)
		status = refuse(job, archive_error_string(archive));
	/* libarchive passes a file that is too short to know, and stops at bytes that it does not
	 * know. */
	else if (status == 0 && (archive_filter_count(archive) < 2 ||
	                         (uint64_t)archive_filter_bytes(archive, -1) < job->packed.offset))
		status = refuse(job, NULL);
	archive_read_free(archive);
	return status;
}

static void *
run(void *context)
{
	struct table_unpacker *job = context;
	sigset_t broken_pipe;

	/* A reader that stops early shows as a failed write. */
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
	job->status = input_bytes(&job->packed)[0] == '\x1f' ? unpack_gzip(job) : unpack_other(job);
	input_close(&job->packed);
	close(job->out);
	return NULL;
}

struct table_unpacker *
table_unpack_start(struct input *in, struct error *err)
{
	struct table_unpacker *job = memory_zeros(1, sizeof *job, err);
	int ends[2];

	if (job == NULL)
		return NULL;
	if (pipe2(ends, O_CLOEXEC) == 0) {
		io_widen_pipe(ends[0]);
		job->packed = *in;
		job->out = ends[1];
		const int failure = pthread_create(&job->thread, NULL, run, job);
		if (failure == 0) {
			*in = (struct input){.name = in->name, .fd = ends[0]};
			return job;
		}
		close(ends[0]);
		close(ends[1]);
		errno = failure;
	}
	error_fill(err, ERROR_SYSTEM, "%s: cannot start to decompress", in->name);
	free(job);
	return NULL;
}

int
table_unpack_finish(struct table_unpacker *unpacker, struct error *err)
{
	if (unpacker == NULL)
		return 0;
	pthread_join(unpacker->thread, NULL);
	const int status = unpacker->status;
	if (status < 0)
		*err = unpacker->error;
	free(unpacker);
	return status;
}
