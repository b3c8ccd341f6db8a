#include "xpcs/plane/plane.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/watch.h"
#include "image/formats/hdf5.h"
#include "table/result.h"
#include "xpcs/plane/formats.h"

static const char FITS_MAGIC[] = "SIMPLE  =", PNG_MAGIC[] = "\x89PNG";

int
xpcs_plane_allocate(struct xpcs_plane *plane, uint64_t rows, uint64_t cols, const char *path,
                    struct error *err)
{
	if (rows == 0 || cols == 0 || rows > XPCS_PIXELS_MAX / cols)
		return error_set(err,
		                 "%s: the image is %" PRIu64 " x %" PRIu64
		                 "; a detector has from 1 to %d pixels",
		                 path, rows, cols, XPCS_PIXELS_MAX);
	plane->rows = (uint32_t)rows;
	plane->cols = (uint32_t)cols;
	plane->values = memory_zeros(rows * cols, sizeof *plane->values, err);
	return plane->values != NULL ? 0 : error_at(err, "%s", path);
}

static int
read_head(const char *path, char *head, size_t size, struct error *err)
{
	const int fd = io_open(path, err);

	if (fd < 0)
		return -1;
	const ssize_t got =
		io_is_stdin(path) || io_size(fd) < 0
			? error_set(err, "%s: an image must be a regular file", io_name(path))
			: io_read(fd, head, size, path, err);
	close(fd);
	return got < 0 ? -1 : 0;
}

static bool
starts_with(const char *head, const char *magic)
{
	return memcmp(head, magic, strlen(magic)) == 0;
}

/* The colon of FILE:/data/set, or NULL. */
static const char *
find_colon(const char *path)
{
	return access(path, F_OK) == 0 ? NULL : strstr(path, ":/");
}

bool
xpcs_is_plane(const char *path)
{
	char head[sizeof FITS_MAGIC] = {0};
	struct error ignored;

	return find_colon(path) != NULL ||
	       (read_head(path, head, sizeof head, &ignored) == 0 &&
	        (starts_with(head, FITS_MAGIC) || starts_with(head, PNG_MAGIC)));
}

static int
read_file(struct xpcs_plane *plane, const char *path, bool is_mask, struct error *err)
{
	char head[sizeof FITS_MAGIC] = {0};

	if (read_head(path, head, sizeof head, err) < 0 || watch_input(path, err) < 0)
		return -1;
	if (starts_with(head, FITS_MAGIC))
		return xpcs_plane_read_fits(plane, path, err);
	if (starts_with(head, PNG_MAGIC))
		return xpcs_plane_read_png(plane, path, err);
	if (hdf5_is_file(path))
		return xpcs_plane_read_hdf5(plane, path, NULL, is_mask, err);
	return error_set(err, "%s: is not an image in HDF5, FITS or PNG", path);
}

static int
read_plane(struct xpcs_plane *plane, const char *path, bool is_mask, struct error *err)
{
	const char *colon = find_colon(path);
	int status;

	*plane = (struct xpcs_plane){.geometry = XPCS_GEOMETRY_UNKNOWN};
	if (colon == NULL) {
		status = read_file(plane, path, is_mask, err);
	} else {
		char *file = strndup(path, (size_t)(colon - path));

		status = file == NULL ? error_memory(err)
		                      : xpcs_plane_read_hdf5(plane, file, colon + 1, is_mask, err);
		free(file);
	}
	if (status < 0) {
		free(plane->values);
		plane->values = NULL;
	}
	return status;
}

int
xpcs_plane_read(struct xpcs_plane *plane, const char *path, struct error *err)
{
	return read_plane(plane, path, false, err);
}

int
xpcs_mask_read(struct xpcs_plane *mask, const char *path, struct error *err)
{
	if (read_plane(mask, path, true, err) < 0)
		return -1;
	for (size_t p = 0; p < (size_t)mask->rows * mask->cols; p++)
		mask->values[p] = mask->values[p] != 0 && !isnan(mask->values[p]);
	return 0;
}

static int
write_table(const struct xpcs_plane *plane, const char *path, struct error *err)
{
	struct result *table = result_open(path, "row col mean", err);
	int status = table == NULL ? -1 : 0;

	for (uint32_t p = 0; status == 0 && p < plane->rows * plane->cols; p++) {
		result_int(table, p / plane->cols);
		result_int(table, p % plane->cols);
		result_float(table, plane->values[p]);
		status = result_end_row(table, err);
	}
	return result_close(table, status, err);
}

int
xpcs_plane_write(const struct xpcs_plane *plane, const char *path, struct error *err)
{
	static const struct {
		const char *ending;
		int (*write)(const struct xpcs_plane *, struct output *, struct error *);
	} formats[] = {{".fits", xpcs_plane_write_fits}, {".fit", xpcs_plane_write_fits},
	               {".h5", xpcs_plane_write_hdf5},   {".hdf", xpcs_plane_write_hdf5},
	               {".hdf5", xpcs_plane_write_hdf5}, {".nxs", xpcs_plane_write_hdf5}};

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (!io_has_ending(path, formats[i].ending))
			continue;
		struct output *out = output_open(path, err);
		return out == NULL ? -1 : output_close(out, formats[i].write(plane, out, err), err);
	}
	if (io_has_ending(path, ".png"))
		return error_misuse(err, "%s: write FITS or HDF5, and draw that with kv-plot",
		                    path);
	return write_table(plane, path, err);
}
