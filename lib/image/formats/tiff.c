/* TIFF, with one sample a pixel and any number of pages, through libtiff. */
#include <stdio.h>
#include <stdlib.h>
#include <tiffio.h>

#include "base/bounds.h"
#include "base/memory.h"
#include "image/formats/image.h"

enum { COMPLAINT_BYTES = 200 };

struct tiff_file {
	TIFF *tiff;
	char complaint[COMPLAINT_BYTES]; /* libtiff's first error, or "" */
};

__attribute__((format(printf, 4, 0))) static int
keep_complaint(TIFF *tiff, void *complaint, const char *module, const char *format, va_list args)
{
	(void)tiff;
	(void)module;
	if (complaint != NULL && *(char *)complaint == '\0')
		vsnprintf(complaint, COMPLAINT_BYTES, format, args);
	return 1;
}

static int
report_damage(const struct image_file *file, const struct tiff_file *open, struct error *err)
{
	return error_set(err, "%s: the TIFF file is damaged or cut short (%s)", file->path,
	                 open->complaint[0] != '\0' ? open->complaint : "too few samples");
}

/* Not mapped into memory, where a file that is cut meanwhile would end the program. */
static int
start(const struct image_file *file, struct tiff_file *open, struct error *err)
{
	TIFFOpenOptions *options = TIFFOpenOptionsAlloc();

	if (options == NULL)
		return error_memory(err);
	TIFFOpenOptionsSetErrorHandlerExtR(options, keep_complaint, open->complaint);
	TIFFOpenOptionsSetWarningHandlerExtR(options, keep_complaint, NULL);
	open->tiff = TIFFOpenExt(file->path, "rm", options);
	TIFFOpenOptionsFree(options);
	/* It also complains of odd tags that it then passes over. */
	if (open->tiff != NULL)
		open->complaint[0] = '\0';
	return open->tiff == NULL ? report_damage(file, open, err) : 0;
}

static int
add_page(struct image_file *file, TIFF *tiff, struct error *err)
{
	uint32_t rows = 0, cols = 0, role = 0;
	uint16_t bits = 0, samples = 0, format = 0;

	TIFFGetField(tiff, TIFFTAG_SUBFILETYPE, &role);
	if (role & FILETYPE_REDUCEDIMAGE)
		return 0;
	TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &rows);
	TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &cols);
	TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &bits);
	TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &samples);
	TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &format);
	const struct image_type type = {format == SAMPLEFORMAT_IEEEFP ? IMAGE_FLOAT
	                                : format == SAMPLEFORMAT_INT  ? IMAGE_SIGNED
	                                                              : IMAGE_UNSIGNED,
	                                bits == 1       ? 1
	                                : bits % 8 == 0 ? bits / 8U
	                                                : 0};

	if (samples != 1 || format > SAMPLEFORMAT_VOID)
		return error_set(err, "%s: has colours or complex numbers; save it in grey",
		                 file->path);
	if (image_page_count(file) > 0 &&
	    (type.kind != file->type.kind || type.width != file->type.width))
		return error_set(err, "%s: page %zu differs in type from the first", file->path,
		                 image_page_count(file));
	file->type = type;
	if (image_set_shape(file, rows, cols, err) < 0)
		return -1;
	image_add_page(file, TIFFCurrentDirOffset(tiff));
	return 0;
}

static int
tiff_open(struct image_file *file, struct input *in, struct error *err)
{
	struct tiff_file open = {0};
	const char *description;
	int status;

	(void)in;
	if (start(file, &open, err) < 0)
		return -1;
	if (TIFFGetField(open.tiff, TIFFTAG_IMAGEDESCRIPTION, &description))
		buffer_text(&file->header, description);
	buffer_string(&file->header);
	while ((status = add_page(file, open.tiff, err)) == 0 && !TIFFLastDirectory(open.tiff))
		if (!TIFFReadDirectory(open.tiff) && (status = report_damage(file, &open, err)) < 0)
			break;
	TIFFClose(open.tiff);
	/* Beyond 4 GB, ImageJ lists only the first page. */
	if (status == 0 && image_header_text(file, "ImageJ") != NULL &&
	    image_header_number(file, "images") > (double)image_page_count(file))
		return error_set(err, "%s: lists only %zu of its images; save it as BigTIFF",
		                 file->path, image_page_count(file));
	return status;
}

/* A strip is a tile as wide as the image. */
static bool
read_tiles(const struct image_file *file, TIFF *tiff, struct buffer *scratch, char *samples)
{
	const bool tiled = TIFFIsTiled(tiff);
	const size_t width = file->type.width;
	uint32_t high = 0, wide = file->cols, tile = 0;
	uint16_t bits = 0;

	TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &bits);
	TIFFGetFieldDefaulted(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &high);
	if (tiled)
		TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &wide);
	else
		high = u32_min(high, file->rows);
	const size_t line = ((size_t)wide * bits + 7) / 8;
	const bool sound =
		high > 0 && wide > 0 && high <= IMAGE_PIXELS_MAX / wide && (bits + 7U) / 8 == width;
	uint8_t *stored = sound ? buffer_array(scratch, high, line) : NULL;

	for (size_t top = 0; stored != NULL && top < file->rows; top += high) {
		for (size_t left = 0; left < file->cols; left += wide) {
			const size_t rows = size_min(high, file->rows - top),
				     cols = size_min(wide, file->cols - left);

			if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
				    tiff, tile++, stored, (tmsize_t)scratch->size) <
			    (tmsize_t)(rows * line))
				return false;
			for (size_t row = 0; row < rows; row++) {
				char *to = samples + ((top + row) * file->cols + left) * width;
				const uint8_t *from = stored + row * line;

				if (bits > 1)
					memcpy(to, from, cols * width);
				for (size_t col = 0; bits == 1 && col < cols; col++)
					to[col] = (char)(from[col / 8] >> (7 - col % 8) & 1);
			}
		}
	}
	return stored != NULL;
}

static int
tiff_read(const struct image_file *file, uint64_t place, void *samples, struct error *err)
{
	struct tiff_file open = {0};
	struct buffer scratch = {0};

	if (start(file, &open, err) < 0)
		return -1;
	const bool read = (place == TIFFCurrentDirOffset(open.tiff) ||
	                   TIFFSetSubDirectory(open.tiff, place)) &&
	                  read_tiles(file, open.tiff, &scratch, samples);
	const int status = scratch.failed ? error_memory(err)
	                   : read         ? 0
	                                  : report_damage(file, &open, err);
	buffer_free(&scratch);
	TIFFClose(open.tiff);
	return status;
}

const struct image_format image_tiff_format = {tiff_open, tiff_read};
