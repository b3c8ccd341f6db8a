#include "table/forms/unpack.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

enum { BLOCK_BYTES = 256 << 10, GZIP_HEADER_BYTES = 68 << 10 };

struct table_unpacker {
	struct input packed;
	int out;
	pthread_t thread;
	int status;
	struct error error;
	struct inflate_state gzip;
	unsigned char block[BLOCK_BYTES];
};

/* Consume the next packed bytes; they last until the next call. */
static la_ssize_t
read_packed(struct archive *archive, void *context, const void **bytes)
{
	struct table_unpacker *job = context;
	const ssize_t seen = input_want(&job->packed, 1, &job->error);

	if (seen < 0)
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

static int
unpack_gzip_member(struct table_unpacker *job)
{
	struct inflate_state *gzip = &job->gzip;
	struct input *in = &job->packed;

	isal_inflate_init(gzip);
	gzip->crc_flag = ISAL_GZIP;
	while (gzip->block_state != ISAL_BLOCK_FINISH) {
		const ssize_t seen = input_want(in, 1, &job->error);

		if (seen < 0)
			return -1;
		gzip->next_in = (uint8_t *)in->window.data + in->start;
		gzip->avail_in = (uint32_t)seen;
		gzip->next_out = job->block;
		gzip->avail_out = BLOCK_BYTES;
		if (isal_inflate(gzip) != ISAL_DECOMP_OK)
			return refuse(job, "gzip's checks fail");
		if (seen == 0 && gzip->avail_out == BLOCK_BYTES &&
		    gzip->block_state != ISAL_BLOCK_FINISH)
			return refuse(job, NULL);
		input_consume(in, (size_t)seen - gzip->avail_in);
		if (write_block(job, BLOCK_BYTES - gzip->avail_out) < 0)
			return -1;
	}
	return 0;
}

/*
 * libarchive does not check gzip's checksum, and so would let damaged digits pass.  ISA-L does,
 * and is faster.  It needs each member's header in one piece.
 */
static int
unpack_gzip(struct table_unpacker *job)
{
	ssize_t seen;

	while ((seen = input_want(&job->packed, GZIP_HEADER_BYTES, &job->error)) > 0)
		if (unpack_gzip_member(job) < 0)
			return -1;
	return (int)seen;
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
	pthread_join(unpacker->thread, NULL);
	const int status = unpacker->status;
	if (status < 0)
		*err = unpacker->error;
	free(unpacker);
	return status;
}
