#include "sky/fits/unpack.h"

#include <bzlib.h>
#include <zlib.h>

#include "base/input.h"

enum { STEP_BYTES = 1 << 18 };

enum outcome { DAMAGED, GOING, MEMBER_ENDED };

/* One of the two libraries, at work on one member of a file. */
struct inflater {
	bool is_gzip, running;
	z_stream gzip;
	bz_stream bzip2;
};

bool
sky_is_packed(const char *start)
{
	return memcmp(start, "\037\213", 2) == 0 || memcmp(start, "BZh", 3) == 0;
}

static bool
start(struct inflater *inflater, char first_byte)
{
	*inflater = (struct inflater){.is_gzip = first_byte != 'B'};
	inflater->running = inflater->is_gzip
	                            ? inflateInit2(&inflater->gzip, 16 + MAX_WBITS) == Z_OK
	                            : BZ2_bzDecompressInit(&inflater->bzip2, 0, 0) == BZ_OK;
	return inflater->running;
}

static void
stop(struct inflater *inflater)
{
	if (inflater->running && inflater->is_gzip)
		inflateEnd(&inflater->gzip);
	else if (inflater->running)
		BZ2_bzDecompressEnd(&inflater->bzip2);
	inflater->running = false;
}

/* Inflate from the `seen` bytes in view into STEP_BYTES of room after the content. */
static enum outcome
step(struct inflater *inflater, struct input *in, unsigned seen, struct buffer *content)
{
	char *const from = in->window.data + in->start, *const to = content->data + content->size;

	if (inflater->is_gzip) {
		z_stream *z = &inflater->gzip;

		z->next_in = (Bytef *)from;
		z->avail_in = seen;
		z->next_out = (Bytef *)to;
		z->avail_out = STEP_BYTES;
		const int code = inflate(z, Z_NO_FLUSH);
		input_consume(in, seen - z->avail_in);
		content->size += STEP_BYTES - z->avail_out;
		return code == Z_STREAM_END ? MEMBER_ENDED : code == Z_OK ? GOING : DAMAGED;
	}
	bz_stream *z = &inflater->bzip2;
	z->next_in = from;
	z->avail_in = seen;
	z->next_out = to;
	z->avail_out = STEP_BYTES;
	const int code = BZ2_bzDecompress(z);
	input_consume(in, seen - z->avail_in);
	content->size += STEP_BYTES - z->avail_out;
	if (code == BZ_STREAM_END)
		return MEMBER_ENDED;
	return code == BZ_OK && (seen > 0 || z->avail_out < STEP_BYTES) ? GOING : DAMAGED;
}

static int
inflate_members(struct inflater *inflater, struct input *in, size_t wanted, struct buffer *content,
                struct error *err)
{
	while (content->size < wanted) {
		const ssize_t seen = input_want(in, SKY_PACKED_MAGIC_BYTES, err);

		if (seen < 0)
			return -1;
		if (!inflater->running &&
		    (seen < SKY_PACKED_MAGIC_BYTES || !sky_is_packed(input_bytes(in))))
			return 0;
		if (buffer_reserve(content, STEP_BYTES) == NULL ||
		    (!inflater->running && !start(inflater, input_bytes(in)[0])))
			return error_set(err, "%s: out of memory", in->name);
		const enum outcome outcome = step(inflater, in, (unsigned)seen, content);
		if (outcome == DAMAGED)
			return error_set(err, "%s: its compressed data are cut or damaged",
			                 in->name);
		if (outcome == MEMBER_ENDED)
			stop(inflater);
	}
	return 0;
}

int
sky_unpack(const char *path, size_t wanted, struct buffer *content, struct error *err)
{
	struct inflater inflater = {0};
	struct input in;

	content->size = 0;
	if (input_open(&in, path, err) < 0)
		return -1;
	const int status = inflate_members(&inflater, &in, wanted, content, err);
	stop(&inflater);
	input_close(&in);
	return status;
}
