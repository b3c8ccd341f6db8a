/* The planes of a file grow side by side, so they are written at their offsets directly. */
#include "sky/reduce/mosaic.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/report.h"
#include "sky/fits/cards.h"

enum { NO_TILE = -1 };

struct file {
	struct output *out; /* NULL if it is not open */
	int fd;
	int64_t size;
};

/* One HDU, and the row of blocks that is being gathered for it, as big-endian bytes. */
struct plane {
	struct file *file; /* NULL if it is not written */
	int64_t offset;    /* of its pixels */
	int bytes;
	struct buffer strip;
};

struct sky_mosaic {
	const struct sky_provenance *provenance;
	const char *paths[2];
	struct file files[2];
	struct plane planes[SKY_PLANES];
	struct buffer tiles;

	int64_t tile;
	struct sky_box box;
	int64_t strip_y; /* of its blocks; may lie below the box */
	int64_t next_x;  /* the strip is unset from here on */
	struct sky_block blank;
};

/* Where in `path` the name of a tile goes. */
static size_t
tile_stem(const char *path)
{
	size_t stem;

	return sky_map_type_of(path, (struct sky_suffixes){0}, &stem) == SKY_NO_MAP
	               ? sky_stem_length(path)
	               : stem;
}

void
sky_tile_path(const struct sky_grid *grid, int64_t tile, const char *path, struct buffer *name)
{
	const size_t stem = tile_stem(path);
	char tile_name[SKY_TILE_NAME_MAX];

	sky_tile_name(grid, tile, tile_name);
	buffer_printf(name, "%.*s-%s%s", (int)stem, path, tile_name, path + stem);
}

/* Whether `file` is named as a tile of `base`, and is either off the grid or `is_stale`. */
static bool
is_old_tile(const struct sky_grid *grid, const char *file, const char *base, const bool *is_stale)
{
	const size_t stem = tile_stem(base);

	if (strncmp(file, base, stem) != 0 || file[stem] != '-')
		return false;
	const char *name = file + stem + 1;
	const size_t column = strspn(name, "0123456789");
	const size_t row = name[column] == '-' ? strspn(name + column + 1, "0123456789") : 0;
	if (column == 0 || row == 0 || strcmp(name + column + 1 + row, base + stem) != 0)
		return false;
	const int64_t tile = sky_tile_number(grid, name, column + 1 + row);
	return tile < 0 || is_stale[tile];
}

int
sky_warn_of_old_tiles(const struct sky_job *job, const char *path, const struct buffer *written,
                      struct error *err)
{
	const char *base = sky_base_name(path);
	bool *is_stale = sky_tiles_named(&job->grid, job->only, err);
	struct buffer name = {0};
	size_t count = 0;

	if (is_stale == NULL)
		return -1;
	for (size_t i = 0; i < BUFFER_COUNT(written, int64_t); i++)
		is_stale[BUFFER_ITEMS(written, int64_t)[i]] = false;
	buffer_printf(&name, "%.*s.", (int)(base - path), path);
	DIR *folder = opendir(buffer_string(&name));
	name.size = 0;
	for (const struct dirent *file; folder != NULL && (file = readdir(folder)) != NULL;)
		if (is_old_tile(&job->grid, file->d_name, base, is_stale) && count++ == 0)
			buffer_printf(&name, "%.*s%s", (int)(base - path), path, file->d_name);
	if (count > 0)
		report_warning("%s: is a tile of an earlier run (%zu in all); remove the old tiles "
		               "before you use the new ones",
		               buffer_string(&name), count);
	if (folder != NULL)
		closedir(folder);
	buffer_free(&name);
	free(is_stale);
	return 0;
}

struct sky_mosaic *
sky_mosaic_open(const struct sky_provenance *provenance, const char *path, const char *weight_path,
                struct error *err)
{
	struct sky_mosaic *mosaic = memory_zeros(1, sizeof *mosaic, err);

	if (mosaic == NULL)
		return NULL;
	mosaic->provenance = provenance;
	mosaic->paths[0] = path;
	mosaic->paths[1] = weight_path;
	mosaic->tile = NO_TILE;
	mosaic->planes[SKY_VALUES].file = &mosaic->files[0];
	mosaic->planes[SKY_WEIGHTS].file = &mosaic->files[weight_path != NULL];
	mosaic->planes[SKY_DEPTHS].file = weight_path != NULL ? NULL : &mosaic->files[0];
	if (weight_path == NULL && provenance->extras.variances)
		mosaic->planes[SKY_VARIANCES].file = &mosaic->files[0];
	if (weight_path == NULL && provenance->extras.clipped)
		mosaic->planes[SKY_CLIPPED_COUNTS].file = &mosaic->files[0];
	sky_block_clear(&mosaic->blank);
	return mosaic;
}

static int
write_at(struct file *file, const void *bytes, size_t size, int64_t offset, struct error *err)
{
	if (lseek(file->fd, offset, SEEK_SET) < 0)
		return error_system(err, "%s", output_name(file->out));
	if (io_write(file->fd, bytes, size, output_name(file->out), err) < 0)
		return -1;
	/* Start the disk now, so that the final sync has little left to wait for. */
	sync_file_range(file->fd, offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
	return 0;
}

static int
open_file(struct sky_mosaic *mosaic, int which, struct error *err)
{
	const struct sky_grid *grid = &mosaic->provenance->job->grid;
	struct file *file = &mosaic->files[which];
	struct buffer name = {0};

	if (sky_grid_is_tiled(grid))
		sky_tile_path(grid, mosaic->tile, mosaic->paths[which], &name);
	*file = (struct file){.fd = -1};
	if (buffer_check(&name, err) == 0)
		file->out = output_open(name.size > 0 ? buffer_string(&name) : mosaic->paths[which],
		                        err);
	buffer_free(&name);
	const char *staging = file->out == NULL ? NULL : output_staging_path(file->out, err);
	if (staging == NULL)
		return -1;
	file->fd = open(staging, O_WRONLY | O_CLOEXEC);
	return file->fd < 0 ? error_system(err, "%s", output_name(file->out)) : 0;
}

static int
start_plane(struct sky_mosaic *mosaic, enum sky_plane which, struct error *err)
{
	const int64_t width = mosaic->box.x1 - mosaic->box.x0,
		      height = mosaic->box.y1 - mosaic->box.y0;
	struct plane *plane = &mosaic->planes[which];
	struct file *file = plane->file;

	if (sky_describe(mosaic->provenance, mosaic->box, which, file->size == 0, &plane->strip,
	                 err) < 0 ||
	    write_at(file, plane->strip.data, plane->strip.size, file->size, err) < 0)
		return -1;
	plane->bytes = sky_plane_bytes(mosaic->provenance->job, which);
	plane->offset = file->size + (int64_t)plane->strip.size;
	file->size = plane->offset + (width * height * plane->bytes + FITS_BLOCK_BYTES - 1) /
	                                     FITS_BLOCK_BYTES * FITS_BLOCK_BYTES;
	if (ftruncate(file->fd, file->size) < 0)
		return error_system(err, "%s: cannot write", output_name(file->out));
	return buffer_array(&plane->strip, (size_t)(width * SKY_BLOCK), (size_t)plane->bytes) ==
	                       NULL
	               ? error_memory(err)
	               : 0;
}

static int
start_tile(struct sky_mosaic *mosaic, int64_t tile, struct error *err)
{
	mosaic->tile = tile;
	mosaic->box = sky_tile_box(&mosaic->provenance->job->grid, tile);
	mosaic->strip_y = mosaic->box.y0 / SKY_BLOCK * SKY_BLOCK;
	mosaic->next_x = mosaic->box.x0 / SKY_BLOCK * SKY_BLOCK;
	if (open_file(mosaic, 0, err) < 0 ||
	    (mosaic->paths[1] != NULL && open_file(mosaic, 1, err) < 0))
		return -1;
	for (enum sky_plane which = 0; which < SKY_PLANES; which++)
		if (mosaic->planes[which].file != NULL && start_plane(mosaic, which, err) < 0)
			return -1;
	return 0;
}

/* Four-byte values to big-endian ones of `bytes` each. */
ALWAYS_INLINE void
swap_loop(const char *from, int64_t count, int bytes, char *restrict to)
{
	for (int64_t i = 0; bytes == 4 && i < count; i++) {
		uint32_t word;

		memcpy(&word, from + 4 * i, sizeof word);
		word = __builtin_bswap32(word);
		memcpy(to + 4 * i, &word, sizeof word);
	}
	for (int64_t i = 0; bytes == 2 && i < count; i++) {
		to[2 * i] = from[4 * i + 1];
		to[2 * i + 1] = from[4 * i];
	}
}

VECTORIZED(swap, (const char *from, int64_t count, int bytes, char *restrict to),
           (from, count, bytes, to))

static struct sky_box
strip_box(const struct sky_mosaic *mosaic, int64_t x0, int64_t x1)
{
	return sky_box_meet(mosaic->box,
	                    (struct sky_box){x0, mosaic->strip_y, x1, mosaic->strip_y + SKY_BLOCK});
}

static void
append_block(struct sky_mosaic *mosaic, const struct sky_block *block)
{
	const char *const sources[SKY_PLANES] = {
		(const char *)block->values, (const char *)block->weights,
		(const char *)block->depths, (const char *)block->variances,
		(const char *)block->clipped};
	const int64_t x = mosaic->next_x, width = mosaic->box.x1 - mosaic->box.x0;
	const struct sky_box part = strip_box(mosaic, x, x + SKY_BLOCK);

	for (int which = 0; which < SKY_PLANES; which++) {
		const struct plane *plane = &mosaic->planes[which];

		for (int64_t y = part.y0; plane->file != NULL && y < part.y1; y++)
			swap(sources[which] + 4 * ((y - mosaic->strip_y) * SKY_BLOCK + part.x0 - x),
			     part.x1 - part.x0, plane->bytes,
			     plane->strip.data + plane->bytes * ((y - part.y0) * width + part.x0 -
			                                         mosaic->box.x0));
	}
	mosaic->next_x += SKY_BLOCK;
}

/* Weights and counts that are all 0 stay a hole in the file. */
static int
end_strip(struct sky_mosaic *mosaic, struct error *err)
{
	const struct sky_box strip = strip_box(mosaic, mosaic->box.x0, mosaic->box.x1);
	const int64_t width = strip.x1 - strip.x0;
	const bool is_blank = mosaic->next_x <= mosaic->box.x0;

	while (mosaic->next_x < mosaic->box.x1)
		append_block(mosaic, &mosaic->blank);
	for (enum sky_plane which = 0; which < SKY_PLANES; which++) {
		const struct plane *plane = &mosaic->planes[which];

		if (is_blank && which != SKY_VALUES && which != SKY_VARIANCES)
			continue;
		if (plane->file != NULL &&
		    write_at(plane->file, plane->strip.data,
		             (size_t)((strip.y1 - strip.y0) * width * plane->bytes),
		             plane->offset + (strip.y0 - mosaic->box.y0) * width * plane->bytes,
		             err) < 0)
			return -1;
	}
	mosaic->strip_y += SKY_BLOCK;
	mosaic->next_x = mosaic->box.x0 / SKY_BLOCK * SKY_BLOCK;
	return 0;
}

static int
end_tile(struct sky_mosaic *mosaic, int status, struct error *err)
{
	if (mosaic->tile == NO_TILE)
		return status;
	while (status == 0 && mosaic->strip_y < mosaic->box.y1)
		status = end_strip(mosaic, err);
	for (int which = 1; which >= 0; which--) {
		struct file *file = &mosaic->files[which];

		if (file->out == NULL)
			continue;
		if (file->fd >= 0 && close(file->fd) < 0 && status == 0)
			status = error_system(err, "%s: cannot write", output_name(file->out));
		status = output_close(file->out, status, err);
		file->out = NULL;
	}
	buffer_append(&mosaic->tiles, &mosaic->tile, sizeof mosaic->tile);
	mosaic->tile = NO_TILE;
	return status < 0 ? -1 : buffer_check(&mosaic->tiles, err);
}

static bool
has_pixels_in(const struct sky_block *block, struct sky_place place, struct sky_box box)
{
	const struct sky_box part = sky_box_meet(
		box, (struct sky_box){place.x, place.y, place.x + SKY_BLOCK, place.y + SKY_BLOCK});

	for (int64_t y = part.y0; y < part.y1; y++)
		for (int64_t x = part.x0; x < part.x1; x++)
			if (block->depths[(y - place.y) * SKY_BLOCK + x - place.x] > 0)
				return true;
	return false;
}

int
sky_mosaic_put(struct sky_mosaic *mosaic, struct sky_place place, const struct sky_block *block,
               struct error *err)
{
	if (place.tile != mosaic->tile) {
		if (!has_pixels_in(block, place,
		                   sky_tile_box(&mosaic->provenance->job->grid, place.tile)))
			return 0;
		if (end_tile(mosaic, 0, err) < 0 || start_tile(mosaic, place.tile, err) < 0)
			return -1;
	}
	while (mosaic->strip_y < place.y)
		if (end_strip(mosaic, err) < 0)
			return -1;
	while (mosaic->next_x < place.x)
		append_block(mosaic, &mosaic->blank);
	append_block(mosaic, block);
	return 0;
}

int
sky_mosaic_close(struct sky_mosaic *mosaic, int status, struct buffer *tiles, struct error *err)
{
	if (mosaic == NULL)
		return -1;
	status = end_tile(mosaic, status < 0 ? -1 : 0, err);
	buffer_append(tiles, mosaic->tiles.data, mosaic->tiles.size);
	for (int which = 0; which < SKY_PLANES; which++)
		buffer_free(&mosaic->planes[which].strip);
	buffer_free(&mosaic->tiles);
	free(mosaic);
	return status < 0 ? -1 : buffer_check(tiles, err);
}
