#include "sky/fits/fits.h"

#include <fitsio.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/report.h"
#include "sky/fits/unpack.h"

enum { AXES_MAX = 9, ASINH_MAX = 40, PEEK_BYTES = 32 * FITS_BLOCK_BYTES };
#define UNPACKED_BYTES_MAX ((size_t)16 << 30)

struct sky_fits {
	char *path;
	fitsfile *file;
	int64_t size; /* of the plain file */
	struct buffer unpacked;
	void *memory; /* cfitsio keeps the addresses of these two */
	size_t memory_size;
	int64_t number;
	double softening,
		offset;    /* of its pixels, if Pan-STARRS has stored their asinh; else NaN */
	bool holds_floats; /* the selected image needs only its bytes swapped */
};

bool
sky_fits_starts(const char *bytes, size_t size)
{
	return (size >= SKY_PACKED_MAGIC_BYTES && sky_is_packed(bytes)) ||
	       (size >= 7 && memcmp(bytes, "SIMPLE ", 7) == 0);
}

int
sky_fits_threads(int threads)
{
	if (threads == 1 || fits_is_reentrant())
		return threads;
	report_note("this cfitsio was built without --enable-reentrant, so one thread is used");
	return 1;
}

static int
fail(const struct sky_fits *fits, int status, struct error *err)
{
	char text[FLEN_STATUS];

	fits_get_errstatus(status, text);
	fits_clear_errmsg();
	return error_set(err, "%s: HDU %" PRId64 ": the file is cut or damaged (%s)", fits->path,
	                 fits->number, text);
}

/* The first card of a regular file, and its size. */
static int
read_start(const char *path, char card[CARD_BYTES], int64_t *size, struct error *err)
{
	const int fd = io_open(path, err);

	if (fd < 0)
		return -1;
	memset(card, 0, CARD_BYTES);
	*size = io_size(fd);
	const ssize_t got =
		*size < 0 || io_is_stdin(path)
			? error_set(err, "%s: images must be regular files", io_name(path))
			: io_read(fd, card, CARD_BYTES, path, err);
	close(fd);
	return got < 0 ? -1 : 0;
}

static int
open_file(struct sky_fits *fits, struct error *err)
{
	char card[CARD_BYTES], simple[CARD_BYTES];
	struct buffer literal = {0};
	int status = 0;

	if (read_start(fits->path, card, &fits->size, err) < 0)
		return -1;
	if (sky_is_packed(card)) {
		if (sky_unpack(fits->path, UNPACKED_BYTES_MAX, &fits->unpacked, err) < 0)
			return -1;
		if (fits->unpacked.size >= UNPACKED_BYTES_MAX)
			return error_set(err, "%s: unpacks to over 16 GiB; unpack it first",
			                 fits->path);
		fits->memory = fits->unpacked.data;
		fits->memory_size = fits->unpacked.size;
		fits->size = (int64_t)fits->memory_size;
		if (fits->size >= CARD_BYTES)
			memcpy(card, fits->memory, CARD_BYTES);
	}
	sky_card_text(card, simple);
	if (!sky_card_matches(card, "SIMPLE"))
		return error_set(err, "%s: is %s", fits->path,
		                 fits->size == 0 ? "empty" : "not a FITS file");
	if (strcmp(simple, "T") != 0)
		return error_set(err, "%s: says that it is not standard FITS (SIMPLE = %s)",
		                 fits->path, simple);
	/* Even here cfitsio drops leading blanks and expands a leading tilde. */
	buffer_printf(&literal, "%s%s", fits->path[0] == '/' ? "" : "./", fits->path);
	if (fits->memory != NULL)
		fits_open_memfile(&fits->file, "unpacked", READONLY, &fits->memory,
		                  &fits->memory_size, 0, NULL, &status);
	else
		fits_open_diskfile(&fits->file, buffer_string(&literal), READONLY, &status);
	buffer_free(&literal);
	return status != 0 ? fail(fits, status, err) : 0;
}

/* Left to itself, cfitsio starts in each thread that gets there first. */
static void
start_cfitsio(void)
{
	fits_init_cfitsio();
}

struct sky_fits *
sky_fits_open(const char *path, struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct sky_fits *fits = memory_zeros(1, sizeof *fits, err);

	if (fits == NULL)
		return NULL;
	pthread_once(&once, start_cfitsio);
	fits->path = strdup(path);
	if ((fits->path == NULL ? error_memory(err) : open_file(fits, err)) < 0) {
		sky_fits_close(fits);
		return NULL;
	}
	return fits;
}

void
sky_fits_close(struct sky_fits *fits)
{
	int status = 0;

	if (fits == NULL)
		return;
	if (fits->file != NULL)
		fits_close_file(fits->file, &status);
	buffer_free(&fits->unpacked);
	free(fits->path);
	free(fits);
}

const char *
sky_fits_path(const struct sky_fits *fits)
{
	return fits->path;
}

/* Drop END and all after it; with no END, everything. */
static void
cut_at_end(struct buffer *header)
{
	size_t count = 0;

	while (count < cards_count(header) && !sky_card_matches(cards_at(header, count), "END"))
		count++;
	header->size = count < cards_count(header) ? count * CARD_BYTES : 0;
}

int
sky_fits_peek(const char *path, struct buffer *header, struct error *err)
{
	char card[CARD_BYTES];
	int64_t size;

	header->size = 0;
	if (read_start(path, card, &size, err) < 0 ||
	    (sky_is_packed(card) && sky_unpack(path, PEEK_BYTES, header, err) < 0))
		return -1;
	cut_at_end(header);
	return 0;
}

static bool
differs(const struct buffer *header, const char *key, double usual)
{
	return sky_cards_find(header, key) != NULL && sky_cards_number(header, key) != usual;
}

static int
describe_image(struct sky_fits *fits, struct sky_hdu *hdu, struct error *err)
{
	LONGLONG sides[AXES_MAX] = {0};
	int status = 0, bitpix = 0, axes = 0, count = 0;
	char *cards = NULL;

	fits_get_img_paramll(fits->file, AXES_MAX, &bitpix, &axes, sides, &status);
	if (fits_convert_hdr2str(fits->file, 0, NULL, 0, &cards, &count, &status) != 0)
		return fail(fits, status, err);
	buffer_text(&hdu->header, cards);
	fits_free_memory(cards, &status);
	cut_at_end(&hdu->header);
	fits->holds_floats =
		bitpix == FLOAT_IMG && !fits_is_compressed_image(fits->file, &status) &&
		!differs(&hdu->header, "BSCALE", 1) && !differs(&hdu->header, "BZERO", 0);
	fits->softening = sky_cards_number(&hdu->header, "BSOFTEN");
	fits->offset = sky_cards_number(&hdu->header, "BOFFSET");
	hdu->width = sides[0];
	hdu->height = axes > 1 ? sides[1] : axes;
	for (int axis = 2; axis < axes && axis < AXES_MAX; axis++)
		if (__builtin_mul_overflow(hdu->planes, sides[axis], &hdu->planes))
			hdu->planes = INT64_MAX;
	if (hdu->width <= 0 || hdu->height <= 0 || hdu->planes <= 0)
		hdu->width = hdu->height = 0;
	return buffer_check(&hdu->header, err);
}

/* cfitsio takes a header that is cut short for the end of the file. */
static int
check_tail(struct sky_fits *fits, int64_t end, struct error *err)
{
	char start[8] = "";

	if (fits->size - end < (int64_t)sizeof start)
		return 0;
	if (fits->memory != NULL) {
		memcpy(start, fits->unpacked.data + end, sizeof start);
	} else {
		const int fd = io_open(fits->path, err);
		const int status = fd < 0 ? -1
		                          : io_read_at(fd, start, sizeof start, (uint64_t)end,
		                                       fits->path, err);

		if (fd >= 0)
			close(fd);
		if (status < 0)
			return -1;
	}
	return memcmp(start, "XTENSION", sizeof start) == 0 ? fail(fits, NO_END, err) : 0;
}

int
sky_fits_select(struct sky_fits *fits, int64_t number, struct sky_hdu *hdu, struct error *err)
{
	LONGLONG start, data, end;
	int status = 0, moved = 0, type;

	*hdu = (struct sky_hdu){.planes = 1, .header = hdu->header};
	hdu->header.size = 0;
	fits->number = number;
	if (number >= SKY_HDUS_MAX)
		return error_set(err, "%s: only %d HDUs can be read", fits->path, SKY_HDUS_MAX);
	fits_movabs_hdu(fits->file, (int)number + 1, &type, &moved);
	if (fits_get_hduaddrll(fits->file, &start, &data, &end, &status) != 0)
		return fail(fits, status, err);
	if (moved == END_OF_FILE || moved == UNKNOWN_REC || moved == READ_ERROR) {
		fits_clear_errmsg();
		return check_tail(fits, end, err);
	}
	if (moved != 0)
		return fail(fits, moved, err);
	/* The padding of the last block may be missing; any more shows when the pixels are read. */
	if (end - FITS_BLOCK_BYTES >= fits->size)
		return error_set(err,
		                 "%s: HDU %" PRId64 ": the file is cut: it has %" PRId64
		                 " bytes of %lld; fetch it again",
		                 fits->path, number, fits->size, end);
	return type == IMAGE_HDU && describe_image(fits, hdu, err) < 0 ? -1 : 1;
}

/* The stored value is 2.5 log10(e) asinh((value - BOFFSET) / (2 BSOFTEN)). */
static int
undo_asinh(const struct sky_fits *fits, float *pixels, int64_t count, struct error *err)
{
	for (int64_t i = 0; i < count; i++) {
		if (fabsf(pixels[i]) > ASINH_MAX && isfinite(pixels[i]))
			return error_set(
				err,
				"%s: has BSOFTEN and BOFFSET, but a pixel of %g cannot be an "
				"asinh; if the image is linear already, delete the two cards",
				fits->path, pixels[i]);
		pixels[i] = (float)(fits->offset +
		                    2 * fits->softening * sinh(0.4 * M_LN10 * pixels[i]));
	}
	return 0;
}

/* cfitsio swaps one value at a time. */
ALWAYS_INLINE void
swap_loop(float *pixels, int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		uint32_t word;

		memcpy(&word, &pixels[i], sizeof word);
		word = __builtin_bswap32(word);
		memcpy(&pixels[i], &word, sizeof word);
	}
}

VECTORIZED(swap, (float *pixels, int64_t count), (pixels, count))

int
sky_fits_read(struct sky_fits *fits, int64_t first, int64_t count, float *pixels, struct error *err)
{
	const int64_t bytes = sizeof *pixels;
	float blank = NAN;
	int status = 0, any;

	if (!fits->holds_floats)
		fits_read_img(fits->file, TFLOAT, first + 1, count, &blank, pixels, &any, &status);
	else if (fits_read_ext(fits->file, first * bytes, count * bytes, pixels, &status) == 0)
		swap(pixels, count);
	if (status != 0)
		return fail(fits, status, err);
	return isnan(fits->softening + fits->offset) ? 0 : undo_asinh(fits, pixels, count, err);
}

int
sky_fits_read_doubles(struct sky_fits *fits, int64_t first, int64_t count, double *pixels,
                      struct error *err)
{
	double blank = NAN;
	int status = 0, any;

	fits_read_img(fits->file, TDOUBLE, first + 1, count, &blank, pixels, &any, &status);
	return status != 0 ? fail(fits, status, err) : 0;
}
