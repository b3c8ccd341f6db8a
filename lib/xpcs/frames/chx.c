/*
 * The compressed files of NSLS-II's CHX beamline: one header, then for each frame
 * the number of its events, their pixels and their values.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/report.h"
#include "xpcs/frames/format.h"

enum { HEADER_BYTES = 1024, VERSION_BYTES = 16 };

struct header {
	char version[VERSION_BYTES];
	double center_x, center_y, exposure_s, distance_m, period_s, wavelength, pixel_x, pixel_y;
	uint32_t width, cols, rows; /* the format calls the columns "nrows" */
};

struct chx {
	uint32_t width;
	struct buffer offsets; /* of uint64_t: where each frame starts, and the file's size */
};

static bool
chx_recognise(const struct frame_file *file, const char *start, size_t size)
{
	(void)file;
	return size >= HEADER_BYTES && (memcmp(start, "Version-COMP0001", VERSION_BYTES) == 0 ||
	                                memcmp(start, "Version-COMPtpx1", VERSION_BYTES) == 0);
}

static double
positive(double value)
{
	return value > 0 && isfinite(value) ? value : NAN;
}

static void
describe(struct frame_file *file, const struct header *header)
{
	struct xpcs_frames_info *info = &file->info;

	info->rows = header->rows;
	info->cols = header->cols;
	info->real = header->width == sizeof(double);
	info->exposure_s = positive(header->exposure_s);
	info->period_s = info->real ? NAN : positive(header->period_s);
	if (info->real && file->options->period_s == 0)
		report_warning("%s: holds means of several frames and does not say how many; give "
		               "--period",
		               file->path);
	if (header->center_x != 0 || header->center_y != 0) {
		info->geometry.center_x = header->center_x;
		info->geometry.center_y = header->center_y;
	}
	info->geometry.distance_m = positive(header->distance_m);
	info->geometry.energy_kev = XPCS_KEV_ANGSTROM / positive(header->wavelength);
	/* Where the writer knows no size, it puts a guess in micrometres. */
	if (header->pixel_x == header->pixel_y && header->pixel_x < 1)
		info->geometry.pixel_m = positive(header->pixel_x);
}

static int
build_index(struct frame_file *file, struct chx *chx, struct error *err)
{
	const uint64_t size = (uint64_t)io_size(file->in.fd);
	uint64_t offset = HEADER_BYTES;

	for (file->info.count = 0; offset < size; file->info.count++) {
		uint32_t events = 0;

		buffer_append(&chx->offsets, &offset, sizeof offset);
		if (size - offset >= sizeof events &&
		    io_read_at(file->in.fd, &events, sizeof events, offset, file->path, err) < 0)
			return -1;
		offset += sizeof events + (uint64_t)events * (sizeof(uint32_t) + chx->width);
		if (offset > size || events > file->info.rows * file->info.cols)
			return error_set(err, "%s: frame %" PRId64 " is damaged or cut short",
			                 file->path, file->info.count);
	}
	buffer_append(&chx->offsets, &offset, sizeof offset);
	return buffer_check(&chx->offsets, err);
}

static int
chx_open(struct frame_file *file, struct error *err)
{
	struct chx *chx = file->state = memory_zeros(1, sizeof *chx, err);
	struct header header;

	if (chx == NULL)
		return -1;
	memcpy(&header, input_bytes(&file->in), sizeof header);
	chx->width = header.width;
	if ((header.width != 2 && header.width != 4 && header.width != 8) || header.rows == 0 ||
	    header.cols == 0 || header.rows > XPCS_PIXELS_MAX / header.cols)
		return error_set(err, "%s: the CHX header is damaged", file->path);
	describe(file, &header);
	return build_index(file, chx, err);
}

static int
chx_fetch(struct frame_file *file, int64_t frame, struct frame_load *load, struct error *err)
{
	const struct chx *chx = file->state;
	const uint64_t *offsets = BUFFER_ITEMS(&chx->offsets, uint64_t) + frame;
	const uint64_t start = offsets[0] + sizeof(uint32_t);
	const struct frame_packet packet = {frame, file,        start, offsets[1] - start,
	                                    true,  {chx->width}};

	return xpcs_frame_load_add(load, packet, packet.size / (sizeof(uint32_t) + chx->width)) ==
	                       NULL
	               ? error_memory(err)
	               : 1;
}

static void
chx_close(struct frame_file *file)
{
	struct chx *chx = file->state;

	buffer_free(&chx->offsets);
	free(chx);
}

const struct frame_format xpcs_chx_format = {
	"a CHX file", 0, chx_recognise, chx_open, chx_fetch, NULL, xpcs_frame_decode_sparse,
	chx_close};
